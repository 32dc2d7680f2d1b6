/* Attaches to the threads of a running process with PTRACE_SEIZE. */
#include <errno.h>
#include <setjmp.h>
#include <sys/ptrace.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "ptrace/internal.h"

/* Without TRACESYSGOOD, our death at a system call stop would send the thread SIGTRAP. */
#define OPTIONS                                                                                    \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |      \
     PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* How often a step is repeated that an exec in the process can make fail. */
#define MAX_TRIES 100

/* How long a seize may wait for an exec. A timer sends us SIGCHLD this often meanwhile. */
#define SEIZE_TIMEOUT (2 * MILLISECOND)

static sigjmp_buf seize_interrupted;

static void leave_seize(int number)
{
    siglongjmp(seize_interrupted, number);
}

/* Returns 0 or -errno; -EINTR if SIGCHLD came first. The kernel restarts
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

/* PTRACE_SEIZE waits for an exec of the process to finish, and an exec waits for us to reap the
 * other threads that we trace. To avoid that deadlock, this times out with -EAGAIN. */
static int seize_with_timeout(pid_t tid)
{
    uint64_t deadline = clock_now() + SEIZE_TIMEOUT;
    int result;
    do
        result = seize_until_sigchld(tid);
    while (result == -EINTR && clock_now() < deadline);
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
    int result = seize_with_timeout(tid);
    /* The main thread that we asked for may have been replaced by one that called exec. */
    for (int tries = 1; result == -EPERM && tid == pid && tries < MAX_TRIES; tries++)
        result = seize_with_timeout(tid);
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
static int seize_listed_threads(struct tracee *tracee, pid_t pid)
{
    id_list tids = {0};
    int seized = 0, result = procfs_threads(pid, &tids);
    VEC_EACH (tid, &tids) {
        if (result < 0 || thread_find(tracee->tracer, *tid) || task_is_kernel_worker(*tid))
            continue;
        result = seize_thread(tracee, pid, *tid);
        seized += result;
    }
    VEC_FREE(&tids);
    return result < 0 ? result : seized;
}

static int seize_process(struct tracee *tracee, pid_t pid)
{
    timer_t timer;
    struct sigevent tick = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD};
    if (timer_create(CLOCK_MONOTONIC, &tick, &timer) < 0)
        return -ENOMEM; /* the kernel's EAGAIN means that it could not allocate one */
    struct timespec period = clock_timespec(SEIZE_TIMEOUT);
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = leave_seize}, &before);
    int result = seize_listed_threads(tracee, pid);
    sigaction(SIGCHLD, &before, NULL);
    timer_delete(timer);
    return result;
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
 * us. The interrupt then fails, or else gets us a report from whichever thread has the id. */
void tracee_forget_replaced_main_thread(struct tracee *tracee)
{
    struct thread *thread = thread_find(tracee->tracer, tracee->pid);
    if (thread && thread->state != THREAD_HELD && ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0) < 0)
        thread_destroy(tracee->tracer, thread);
}

/* A process is over when it is gone, or when all that is left is the zombie of its main thread. */
static bool is_over(pid_t pid)
{
    struct status status = status_read(pid);
    return (status.state == 'Z' && status.threads == 1) || (kill(pid, 0) < 0 && errno == ESRCH);
}

int tracee_seize_new_threads(struct tracee *tracee)
{
    int threads = seize_process(tracee, tracee->pid);
    /* In the midst of an exec, a listing of the threads can miss the one that lives on. */
    if ((threads == 0 || threads == -ESRCH) && !tracee_live_tid(tracee) && !is_over(tracee->pid))
        return -EAGAIN;
    /* The main thread may be a zombie, or an exec may have come before the seize. */
    if (threads > 0 || (threads == -EAGAIN && tracee_live_tid(tracee))) {
        memory_handle_close(&tracee->memory);
        tracee->memory = memory_handle_open(tracee_live_tid(tracee));
    }
    int children = threads > 0 ? seize_clone_vm_children(tracee) : 0;
    return children < 0 ? children : threads;
}

bool tracee_is_being_seized(const struct tracee *tracee)
{
    return !tracee->all_seized && !tracee->tracer->rescuing &&
           (tracee->mode == TRACEE_HOLDING || tracee->mode == TRACEE_BACKING_OFF);
}

int tracer_seize(struct tracer *tracer, pid_t pid, struct tracee **tracee)
{
    /* Threads that are created or missed meanwhile are seized when the first hold completes. */
    *tracee = tracee_create(tracer, pid);
    int result = -EAGAIN;
    for (int tries = 0; result == -EAGAIN && !(*tracee)->threads.count && tries < MAX_TRIES;
         tries++)
        result = tracee_seize_new_threads(*tracee);
    if (result <= 0 && result != -EAGAIN)
        return result < 0 ? result : -ESRCH;
    (*tracee)->all_seized = false;
    return 0;
}
