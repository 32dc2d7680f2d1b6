/* One run: attaches, answers the target's stops until there is a reason to end, and lets go. */
#pragma once

#include "command.h"
#include "options.h"
#include "probe/probe.h"
#include "report/run.h"

struct session {
    const struct options *options;
    struct signals signals;
    struct rlimit descriptors; /* the limit that we were started with */
    struct command command;
    struct tracer *tracer;
    struct probe_setup setup;
    struct heap *heap;
    struct run run;

    bool armed, saw_allocator, target_killed;
    uint64_t armed_at, deadline;
    uint64_t ended_at;
    struct footprint first_footprint; /* of the process's present image */
    char ending[128];                 /* empty until we start to leave */

    int result; /* of the first failure */
    struct failure failure;
};

/* Returns 0 if there is a profile to write. The target is as it was either way. Call
 * session_release() in any case. */
MUST_CHECK int session_run(struct session *session, const struct options *options);

/* The heap as the run left it. */
struct snapshot *session_snapshot(const struct session *session);

void session_release(struct session *session);
