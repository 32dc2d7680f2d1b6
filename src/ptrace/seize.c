/* Attaches to the threads of a running process with PTRACE_SEIZE. */
#include <errno.h>
#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "procfs/process.h"
#include "procfs/status.h"
#include "ptrace/internal.h"

/* Without TRACESYSGOOD, our death at a system call stop would send the thread SIGTRAP. */
#define OPTIONS                                                                                    \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |      \
     PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* How often a step is repeated that an exec in the process can make fail. */
#define MAX_TRIES 100

static sigjmp_buf seize_interrupted;

static void leave_seize(int number)
{
    siglongjmp(seize_interrupted, number);
}

/* Returns 0 or -errno; -EINTR if any traced thread changed its state first. The kernel restarts
 * PTRACE_SEIZE after every signal handler that returns, so this one does not. */
static int seize_until_sigchld(pid_t tid)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    if (sigsetjmp(seize_interrupted, false))
        return -EINTR; /* SIGCHLD is blocked again, as it was in the handler */
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    int result = ptrace(PTRACE_SEIZE, tid, 0, OPTIONS) < 0 ? -errno : 0;
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return result;
}

static bool waits_for_us_to_exit(const struct thread *thread)
{
    siginfo_t report = {0};
    waitid(P_PID, (id_t)thread->tid, &report, WEXITED | WNOHANG | WNOWAIT | __WALL);
    return report.si_pid &&
           (report.si_code != CLD_TRAPPED || report.si_status >> 8 == PTRACE_EVENT_EXIT);
}

static bool has_exit_to_handle(const struct tracee *tracee)
{
    VEC_EACH (thread, &tracee->threads) {
        if (waits_for_us_to_exit(*thread))
            return true;
    }
    return false;
}

/* PTRACE_SEIZE waits for an exec of the process to finish, and an exec waits for us to reap the
 * other threads that we have seized. To avoid that deadlock, this fails with -EAGAIN as soon as one
 * of those exits. */
static int seize_unless_one_exits(const struct tracee *tracee, pid_t tid)
{
    int result;
    do
        result = seize_until_sigchld(tid);
    while (result == -EINTR && !has_exit_to_handle(tracee));
    return result == -EINTR ? -EAGAIN : result;
}

/* The thread that we have just seized has finished an exec, which gave it the main thread's id. */
static int adopt_as_main_thread(struct tracee *tracee, pid_t pid)
{
    struct thread *replaced = thread_find(tracee->tracer, pid);
    if (replaced)
        thread_destroy(tracee->tracer, replaced);
    thread_join(thread_create(tracee->tracer, pid), tracee, pid);
    return 1;
}

/* Returns 1, 0 if the thread has ended, or -errno. */
static int seize_thread(struct tracee *tracee, pid_t pid, pid_t tid)
{
    struct thread *thread = thread_create(tracee->tracer, tid);
    thread_join(thread, tracee, pid);
    int result = seize_unless_one_exits(tracee, tid);
    /* The main thread that we asked for may have been replaced by one that called exec. */
    for (int tries = 1; result == -EPERM && tid == pid && tries < MAX_TRIES; tries++)
        result = seize_unless_one_exits(tracee, tid);
    if (result == 0 && tracer_is_tracing(tid))
        return 1;

    /* The thread is already ours if SIGCHLD came just after the seize, or if a thread that we had
     * seized created it. */
    struct status status = status_read(tid);
    if (status.tracer == gettid())
        return 1;
    thread_destroy(tracee->tracer, thread);
    if (result == 0)
        return adopt_as_main_thread(tracee, pid);
    return result == -EAGAIN || !(result == -ESRCH || status_has_ended(&status)) ? result : 0;
}

/* Kernel workers are left alone: stopping one can cancel the I/O that it does for the process. */
static int seize_process(struct tracee *tracee, pid_t pid)
{
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = leave_seize}, &before);
    id_list tids = {0};
    int seized = 0, result = procfs_threads(pid, &tids);
    bool exits_checked = false;
    VEC_EACH (tid, &tids) {
        if (result < 0 || thread_find(tracee->tracer, *tid) || task_is_kernel_worker(*tid))
            continue;
        result = !exits_checked && has_exit_to_handle(tracee) ? -EAGAIN
                                                              : seize_thread(tracee, pid, *tid);
        exits_checked = true;
        seized += result;
    }
    VEC_FREE(&tids);
    sigaction(SIGCHLD, &before, NULL);
    return result < 0 ? result : seized;
}

/* A child made with CLONE_VM runs the same code, so it would meet our breakpoints too. */
static int seize_clone_vm_children(struct tracee *tracee)
{
    id_list children = {0};
    int seized = 0, result = 0;
    procfs_children(tracee->pid, &children);
    VEC_EACH (child, &children) {
        if (result < 0 || !task_shares_memory(tracee_live_tid(tracee), *child))
            continue;
        result = seize_process(tracee, *child);
        result = result == -ESRCH ? 0 : result;
        seized += result;
    }
    VEC_FREE(&children);
    return result < 0 ? result : seized;
}

/* A thread that calls exec takes over the main thread's id, and the kernel drops the old main
 * thread without a report. If we were not tracing the caller at that moment, no exec event tells
 * us. */
static void forget_replaced_main_thread(struct tracee *tracee)
{
    struct thread *thread = thread_find(tracee->tracer, tracee->pid);
    if (!thread || thread->state == THREAD_HELD)
        return;
    struct status status = status_read(thread->tid);
    if (status_is_alive(&status) && !status.tracer)
        thread_destroy(tracee->tracer, thread);
}

int tracee_seize_new_threads(struct tracee *tracee)
{
    int threads = seize_process(tracee, tracee->pid);
    if (threads == 0) {
        forget_replaced_main_thread(tracee);
        threads = thread_find(tracee->tracer, tracee->pid) ? 0 : seize_process(tracee, tracee->pid);
    }
    /* The main thread may be a zombie, or an exec may have come before the seize. */
    if (threads > 0 || threads == -EAGAIN) {
        memory_handle_close(&tracee->memory);
        tracee->memory = memory_handle_open(tracee_live_tid(tracee));
    }
    int children = threads > 0 ? seize_clone_vm_children(tracee) : 0;
    return children < 0 ? children : threads;
}

int tracer_seize(struct tracer *tracer, pid_t pid, struct tracee **tracee)
{
    /* Threads that are created or missed meanwhile are seized when the first hold completes. */
    *tracee = tracee_create(tracer, pid);
    int result = 0;
    /* In the midst of an exec, a listing of the threads can miss the one that lives on. */
    for (int tries = 0; result == 0 && tries < MAX_TRIES; tries++)
        result = tracee_seize_new_threads(*tracee);
    if (result <= 0 && result != -EAGAIN)
        return result < 0 ? result : -ESRCH;
    (*tracee)->all_seized = false;
    return 0;
}
