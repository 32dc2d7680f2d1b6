#include "ptrace/new_tasks.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "arch/registers.h"
#include "procfs/memory.h"
#include "procfs/process.h"
#include "ptrace/internal.h"

/* Reads the flags of the clone or fork call that the thread is in. The type of ptrace event is no
 * substitute: it depends on the child's exit signal, not on what the child shares. */
static bool clone_flags(pid_t tid, uint64_t *flags)
{
    struct registers registers;
    *flags = 0;
    if (registers_read(tid, &registers) < 0)
        return false;
    switch (registers_syscall(&registers)) {
    case SYS_clone:
        *flags = registers_syscall_argument(&registers, 1);
        return true;
    case SYS_clone3:
        return memory_read(tid, registers_syscall_argument(&registers, 1), flags, sizeof *flags) ==
               0;
#ifdef SYS_fork
    case SYS_vfork:
        *flags = CLONE_VM | CLONE_VFORK;
        return true;
    case SYS_fork:
        return true;
#endif
    default:
        return false;
    }
}

struct tracee *new_task_adopt(struct thread *parent, pid_t tid)
{
    struct tracee *tracee = parent->tracee;
    struct thread *child = thread_find(tracee->tracer, tid);
    if (child && child->tracee)
        return child->tracee == tracee ? NULL : child->tracee;

    uint64_t flags;
    if (!clone_flags(parent->tid, &flags) || !tracer_is_tracing(tid))
        return NULL;
    if (!(flags & CLONE_VM)) {
        tracee = tracee_create(tracee->tracer, tid);
        tracee_hold(tracee);
    }
    if (!child)
        child = thread_create(tracee->tracer, tid);
    thread_join(child, tracee, flags & CLONE_THREAD ? parent->pid : tid);
    child->newborn = true;
    if (child->state == THREAD_HELD)
        thread_paused(child); /* the child stopped before its parent's event */
    return tracee == parent->tracee ? NULL : tracee;
}

struct tracee *new_task_adopt_unreported(struct thread *parent)
{
    uint64_t flags;
    if (!clone_flags(parent->tid, &flags) || (flags & CLONE_THREAD))
        return NULL;

    struct tracee *adopted = NULL;
    id_list children = {0};
    procfs_children(parent->pid, &children);
    VEC_EACH (pid, &children) {
        const struct thread *known = thread_find(parent->tracee->tracer, *pid);
        if ((!known || !known->tracee) && tracer_is_tracing(*pid)) {
            adopted = new_task_adopt(parent, *pid);
            break;
        }
    }
    VEC_FREE(&children);
    return adopted;
}

bool new_task_exec(struct tracer *tracer, pid_t pid, struct stop *stop)
{
    /* The thread that called exec now has the process's id, and is its only thread. If that changed
     * its id, the kernel refuses every ptrace request until the wait status is consumed. */
    unsigned long former_tid = 0;
    if (ptrace(PTRACE_GETEVENTMSG, pid, 0, &former_tid) < 0) {
        thread_consume_report(pid);
        ptrace(PTRACE_GETEVENTMSG, pid, 0, &former_tid);
    }
    struct thread *thread = thread_find(tracer, pid);
    if (!thread)
        thread = thread_find(tracer, (pid_t)former_tid);
    if (!thread || !thread->tracee) {
        ptrace(PTRACE_DETACH, pid, 0, 0);
        return false;
    }

    struct tracee *old = thread->tracee;
    for (size_t i = old->threads.count; i-- > 0;) {
        if (old->threads.items[i]->pid == pid)
            thread_destroy(tracer, old->threads.items[i]);
    }
    *stop = (struct stop){.kind = STOP_EXEC, .tracee = old, .child = tracee_create(tracer, pid)};
    thread = thread_create(tracer, pid);
    thread_join(thread, stop->child, pid);
    tracee_hold(stop->child);
    thread_resume(thread, 0);
    return true;
}
