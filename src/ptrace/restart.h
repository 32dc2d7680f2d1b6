/* Restarts the system calls that tracing interrupts, so that the target sees no spurious EINTR.
 *
 * The kernel restarts most calls by itself. Those that signal(7) lists as never restarted fail with
 * EINTR after PTRACE_INTERRUPT, or after an ignored signal, which is queued only for a traced
 * process. We restart these. A restart resets the call's timeout, so we trace the call to its end,
 * and make it return its timeout result at the original deadline. */
#pragma once

#include <sys/types.h>

#include "arch/registers.h"
#include "procfs/memory_handle.h"
#include "procfs/task.h"

/* One thread's state. All zeros means that it is not in a restarted call. */
struct restart {
    bool active;
    long syscall;
    uint64_t sp;
    uint64_t entered; /* when the current call began, if we saw that */
    uint64_t deadline;
    unsigned extra_calls_to_trace; /* see EXTRA_CALLS_TO_TRACE in restart.c */
};

/* The thread that makes the call, and the memory that its arguments point to. */
struct call_thread {
    pid_t pid, tid;
    const struct memory_handle *memory;
};

/* The thread stopped on its way back to user code: for a signal, or by an interrupt. */
void restart_on_pause(struct restart *restart, struct call_thread thread,
                      struct registers registers);

/* The thread stopped at the entry or the exit of a system call. */
void restart_on_syscall(struct restart *restart, pid_t tid, const struct registers *registers);

/* Whether a thread that sleeps in that call can be interrupted to no effect: the call goes on, with
 * its time-out, and has no progress to lose. */
bool restart_is_seamless(const struct kernel_entry *call);

/* Whether we restart calls of that kind; and whether they, or others that we know, can wait. */
bool restart_covers(long syscall);
bool restart_knows_to_wait(long syscall);

/* Has the thread traced from its next stop to the end of a system call, or of several. */
void restart_watch_next_call(struct restart *restart);
void restart_watch_many_calls(struct restart *restart);

/* Whether the thread must be resumed with PTRACE_SYSCALL. */
bool restart_is_watching(const struct restart *restart);

/* When the thread must be interrupted for its time-out, or NEVER. */
uint64_t restart_deadline(const struct restart *restart);
