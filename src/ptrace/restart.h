/* Hides from a thread that tracing broke its system call.
 *
 * The kernel restarts most calls by itself. Those that signal(7) lists as never restarted fail with
 * EINTR after our interrupt, or after an ignored signal, which is queued only for a traced process.
 * We restart these. That begins their time-out anew, so we follow the call to its end and give it
 * its time-out result when that is due. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* All zeros is a thread that is in no such call. */
struct restart {
    bool active;
    long syscall;
    uint64_t sp;
    uint64_t entered; /* when the current call began, if we saw that */
    uint64_t deadline;
    unsigned extra_calls_to_trace; /* how many more calls to follow, because signals keep coming */
};

/* The thread stopped on its way back to user code: for a signal, or by an interrupt. */
void restart_on_pause(struct restart *restart, pid_t pid, pid_t tid);

/* The thread stopped at the entry or the exit of a system call. */
void restart_on_syscall(struct restart *restart, pid_t tid);

/* Whether the thread must be resumed with PTRACE_SYSCALL. */
bool restart_is_watching(const struct restart *restart);

/* When the thread must be interrupted for its time-out, or NEVER. */
uint64_t restart_deadline(const struct restart *restart);
