/* Restarts system calls, as restart.h says, where the kernel settles a call before it stops the
 * thread: see registers_recover_syscall(). That has three consequences.
 *
 * - At a call's exit stop, -ERESTARTNOHAND still has the kernel restart it. At any later stop we
 *   must rewind it ourselves.
 * - The kernel does not know that such a call was rewound, so a signal handler would not end it. We
 *   do that in its place, and before we hold or leave the thread, it enters the call again.
 * - A thread that returns from a handler to its EINTR looks like one that we have interrupted. So
 * we trace a thread's calls from such a signal until that return. */
#pragma once

#include "arch/registers.h"

struct thread;

struct settled {
    enum {
        REWIND_NONE,
        REWIND_MADE,      /* by us */
        REWIND_RESUMED,   /* and the thread has been let run to the call's entry */
        REWIND_REENTERED, /* and it is in the call again */
    } rewind;
    bool sees_exits; /* the thread was last resumed with PTRACE_SYSCALL */
    /* Where a handler will return to an EINTR, if `sp` is not 0. */
    struct {
        uint64_t sp, blocked;
    } ended_call;
    /* The thread may have been seized in a handler. These are the signals that it blocked then, and
     * those among them that have a handler; the latter become 0 once it unblocks one. */
    uint64_t blocked_at_seize, caught_at_seize;
    bool has_paused;
    uint64_t doubtful_fault_pc; /* see settled_fault_recurs() */
};

/* As registers_recover_syscall(), even if we have lost access to the process. */
void settled_recover_call(const struct thread *thread, struct registers *registers);

void settled_on_seize(struct thread *thread);

/* In place of restart_on_pause(). It recovers the call in `registers`, and returns false if a
 * handler ends that, or has ended it. */
bool settled_on_pause(struct thread *thread, int signal, struct registers *registers);

/* Call this after restart_on_syscall(). */
void settled_on_syscall(struct thread *thread, struct registers registers);

/* A fault just after a system call looks like a signal that the call has queued or unblocked. This
 * returns true if it comes again at that pc, with no system call in between. */
bool settled_fault_recurs(struct thread *thread, const struct registers *registers);

/* Whether a paused thread must now run on, with no interrupt, to enter its call again. That is true
 * only once for each rewind. */
bool settled_take_reentry(struct thread *thread);
