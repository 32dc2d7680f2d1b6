/* Attaches to the threads of a running process with PTRACE_SEIZE. */
#include <errno.h>
#include <linux/kcmp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "procfs/process.h"
#include "procfs/status.h"
#include "ptrace/internal.h"

/* Without TRACESYSGOOD, our death at a system call stop would send the thread SIGTRAP. */
#define OPTIONS                                                                                    \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |      \
     PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

static bool has_ended(pid_t tid)
{
    struct status status = status_read(tid);
    return !status_is_alive(&status);
}

/* Returns 1, 0 if the thread has ended, or -errno. */
static int seize_thread(struct tracee *tracee, pid_t pid, pid_t tid)
{
    struct thread *thread = thread_create(tracee->tracer, tid);
    thread_join(thread, tracee, pid);
    if (ptrace(PTRACE_SEIZE, tid, 0, OPTIONS) == 0)
        return 1;

    int error = errno;
    if (error == EPERM && !has_ended(tid) && tracer_is_tracing(tid))
        return 1; /* already traced: a thread that we had seized created it */
    thread_destroy(tracee->tracer, thread);
    return error == ESRCH || has_ended(tid) ? 0 : -error;
}

static int seize_process(struct tracee *tracee, pid_t pid)
{
    id_list tids = {0};
    int seized = 0, result = procfs_threads(pid, &tids) < 0 ? -ESRCH : 0;
    for (size_t i = 0; i < tids.count && result >= 0; i++) {
        if (thread_find(tracee->tracer, tids.items[i]))
            continue;
        result = seize_thread(tracee, pid, tids.items[i]);
        seized += result;
    }
    VEC_FREE(&tids);
    return result < 0 ? result : seized;
}

/* A child made with CLONE_VM runs the same code, so it would meet our breakpoints too. */
static int seize_clone_vm_children(struct tracee *tracee)
{
    id_list children = {0};
    int result = 0;
    procfs_children(tracee->pid, &children);
    for (size_t i = 0; i < children.count && (result >= 0 || result == -ESRCH); i++) {
        if (syscall(SYS_kcmp, tracee_live_tid(tracee), children.items[i], KCMP_VM, 0, 0) == 0)
            result = seize_process(tracee, children.items[i]);
    }
    VEC_FREE(&children);
    return result < 0 && result != -ESRCH ? result : 0;
}

int tracee_seize_new_threads(struct tracee *tracee)
{
    return seize_process(tracee, tracee->pid);
}

int tracer_seize(struct tracer *tracer, pid_t pid, struct tracee **tracee)
{
    /* Threads that are created meanwhile are seized when the first hold completes. */
    *tracee = tracee_create(tracer, pid);
    int result = tracee_seize_new_threads(*tracee);
    if (result <= 0)
        return result < 0 ? result : -ESRCH;
    (*tracee)->all_seized = false;
    return seize_clone_vm_children(*tracee);
}
