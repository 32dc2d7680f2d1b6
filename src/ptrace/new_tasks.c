#include "ptrace/new_tasks.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "procfs/process.h"
#include "procfs/status.h"
#include "ptrace/internal.h"

/* Reads the flags of the clone or fork call that the thread is in. The type of ptrace event is no
 * substitute: it depends on the child's exit signal, not on what the child shares. */
static bool read_clone_flags(struct thread *thread, uint64_t *flags)
{
    struct registers registers;
    if (thread_read_registers(thread, &registers) < 0)
        return false;
    *flags = registers_syscall_argument(&registers, 1);
    switch (registers_syscall(&registers)) {
    case SYS_clone:
        return true;
    case SYS_clone3:
        return memory_handle_read(&thread->tracee->memory, thread->tid, *flags, flags,
                                  sizeof *flags) == 0;
#ifdef SYS_fork
    case SYS_vfork:
        *flags = CLONE_VM;
        return true;
    case SYS_fork:
        *flags = 0;
        return true;
#endif
    default:
        return false;
    }
}

/* Infers CLONE_VM and CLONE_THREAD from the child itself. */
static uint64_t infer_clone_flags(const struct thread *parent, pid_t child)
{
    if (status_read(child).pid == parent->pid)
        return CLONE_VM | CLONE_THREAD;
    return task_shares_memory(parent->tid, child) ? CLONE_VM : 0;
}

static struct tracee *adopt(struct thread *parent, pid_t tid, uint64_t flags, bool is_vfork)
{
    struct tracee *tracee = parent->tracee;
    struct thread *child = thread_find(tracee->tracer, tid);
    if (is_vfork)
        thread_set_state(parent, THREAD_IN_VFORK);
    if (child && child->tracee)
        return child->tracee == tracee ? NULL : child->tracee;
    if (!tracer_is_tracing(tid))
        return NULL;

    struct tracer_settings settings = tracee->tracer->settings;
    thread_set_untraced_child(parent, is_vfork && (flags & (CLONE_VM | CLONE_THREAD)) == CLONE_VM &&
                                          !settings.has_traps && !settings.follows_children);
    if (parent->has_untraced_child)
        thread_set_state(parent, THREAD_RUNNING); /* a hold must wait for the child's exec */
    if (!(flags & CLONE_VM)) {
        tracee = tracee_create(tracee->tracer, tid);
        tracee_hold(tracee);
    }
    if (!child)
        child = thread_create(tracee->tracer, tid);
    thread_join(child, tracee, flags & CLONE_THREAD ? parent->pid : tid);
    struct tracee *forked = tracee == parent->tracee ? NULL : tracee;
    parent->forked = forked; /* before the child can count as held: see tracer_rescue() */
    reports_expect(tracee->tracer, child);
    child->newborn = true;
    child->creator = parent->tid;
    child->is_vfork_child = is_vfork && (flags & CLONE_VM);
    child->is_unwanted = parent->has_untraced_child;
    if (child->state == THREAD_HELD)
        thread_paused(child); /* the child stopped before its parent's event */
    return forked;
}

/* The child must be resumed whatever it is, even if the call that made it cannot be read. */
struct tracee *new_task_adopt(struct thread *parent, pid_t tid, bool is_vfork)
{
    uint64_t flags;
    if (!read_clone_flags(parent, &flags))
        flags = infer_clone_flags(parent, tid);
    return adopt(parent, tid, flags, is_vfork);
}

/* The child that is found may be another thread's, so this thread's call says nothing about it. */
struct tracee *new_task_adopt_unreported(struct thread *parent)
{
    struct registers registers;
    if (thread_read_registers(parent, &registers) < 0)
        return NULL;
    settled_recover_call(parent, &registers);
    if (!task_is_made_by(registers_syscall(&registers)))
        return NULL;

    struct tracee *adopted = NULL;
    id_list children = {0};
    procfs_children(parent->pid, &children);
    VEC_EACH (pid, &children) {
        const struct thread *known = thread_find(parent->tracee->tracer, *pid);
        if ((!known || !known->tracee) && tracer_is_tracing(*pid)) {
            adopted = adopt(parent, *pid, infer_clone_flags(parent, *pid), false);
            if (adopted)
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
    if (pid == old->pid) /* later threads of the process belong to the new tracee */
        tracee_expect_no_threads(old);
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
