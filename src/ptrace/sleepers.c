#include "ptrace/sleepers.h"

#include <sys/syscall.h>

#include "procfs/status.h"
#include "ptrace/internal.h"

/* These calls copy, share or replace the code that a hold is about to change. */
static bool affects_code(long syscall)
{
    return task_is_made_by(syscall) || syscall == SYS_execve || syscall == SYS_execveat;
}

/* A pending SIGTRAP may be that of a breakpoint, which we must still be there to handle. A thread
 * in a ptrace stop is asleep too, so the check for a report comes last. */
static bool locate(struct thread *thread)
{
    struct status status = status_read(thread->tid);
    return status.state == 'D' && !(status.pending_signals & SIGNAL_BIT(SIGTRAP)) &&
           task_read_kernel_entry(thread->tid, &thread->kernel_entry) &&
           !affects_code(thread->kernel_entry.syscall) && !thread_has_report(thread->tid);
}

bool sleepers_locate_all(struct tracee *tracee)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == THREAD_RUNNING && !locate(*thread))
            return false;
    }
    return true;
}

bool sleepers_are_all_interrupted(const struct tracee *tracee)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == THREAD_RUNNING &&
            ((*thread)->has_untraced_child || thread_has_report((*thread)->tid)))
            return false;
    }
    return true;
}
