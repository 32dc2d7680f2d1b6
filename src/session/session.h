/* One run: starts on its processes, answers their stops until there is a reason to end, and lets
 * go. */
#pragma once

#include "cli/options.h"
#include "launch/command.h"
#include "serve/server.h"
#include "session/monitor.h"
#include "session/process.h"
#include "session/writer.h"

struct session {
    const struct options *options;
    struct signals signals;
    struct rlimit descriptors; /* the limit that we were started with */
    struct command command;
    struct tracer *tracer;
    struct probe_setup setup;
    struct warnings warnings;

    VEC(struct process *) processes; /* the target first; those that have ended stay */
    struct map running;              /* struct process *, by pid */
    struct gauge live;               /* of all of them together */
    size_t unarmed;                  /* of those that were there at the start */
    struct monitor monitor;
    struct writer *writer;
    struct server *server; /* or NULL */
    uint64_t next_interval;

    bool armed, target_killed;
    uint64_t started; /* nanoseconds since the epoch */
    uint64_t armed_at, ended_at, deadline;
    char ending[160]; /* empty until we start to leave */

    int result; /* of the first failure */
    struct failure failure;
};

/* Returns 0 unless profiling failed. The processes are as they were either way. Call
 * session_release() in any case. */
MUST_CHECK int session_run(struct session *session, const struct options *options,
                           struct reporter *reporter);

/* Stops the server, and finishes what was being written. */
void session_settle(struct session *session);

/* All that has been seen so far, for the caller to destroy. */
struct recording *session_capture(const struct session *session);

void session_release(struct session *session);
