/* Stops all the threads of a process that we are not tracing, and lets them go again. Nothing in
 * the process is changed, so our death at any moment only ends the pause.
 *
 * Each pause has a tracer thread of its own. The kernel detaches a tracer's threads when it exits,
 * which is the only way to leave one that never stops; and it sees none of our children. SIGCHLD
 * and SIGALRM must be blocked in every thread, as they are after signals_open(). */
#pragma once

#include "base/failure.h"
#include "ptrace/tracer.h"

struct pause_request {
    pid_t pid;
    /* Runs on the tracer thread while the process is held and the caller waits. May be NULL. */
    void (*on_held)(void *context, const struct tracee *tracee);
    void *context;
    bool lasts; /* until pause_end(); otherwise only until `on_held` returns */
    /* After this many nanoseconds, threads that still wait in the kernel are done without, even all
     * of them. With 0, such a thread may make the pause fail. */
    uint64_t patience;
};

/* What befell the process while it was traced. */
struct pause_outcome {
    bool has_cut_call_short; /* see short_calls.h */
    bool has_ended;          /* if it was a child of ours, it has been reaped */
    int wait_status;
};

struct pause;

/* Returns once `on_held` has run, or the process could not be stopped. Call pause_end() either
 * way. */
MUST_CHECK int pause_begin(struct pause_request request, struct pause **pause, struct failure *why);

/* Returns when the process is no longer traced. */
struct pause_outcome pause_end(struct pause *pause);
