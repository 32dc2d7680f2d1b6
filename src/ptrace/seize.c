/* Attaches to the threads of a running process with PTRACE_SEIZE. */
#include <errno.h>
#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <unistd.h>

#include "procfs/process.h"
#include "procfs/status.h"
#include "ptrace/internal.h"
#include "ptrace/unseized.h"

/* Without TRACESYSGOOD, our death at a system call stop would send the thread SIGTRAP. */
#define OPTIONS                                                                                    \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |      \
     PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* How often we try to seize a main thread that an exec may just have replaced. */
#define MAX_TRIES 100

#define SEIZE_TIMEOUT_MICROSECONDS 2000

static sigjmp_buf seize_timed_out;
static volatile sig_atomic_t was_sent_alarm;

static sigset_t alarm_only(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    return set;
}

/* The kernel restarts PTRACE_SEIZE after every signal handler that returns. */
static void on_alarm(int number, siginfo_t *signal, void *context)
{
    (void)context;
    if (signal->si_code == SI_KERNEL)
        siglongjmp(seize_timed_out, number);
    was_sent_alarm = true;
}

/* PTRACE_SEIZE waits for an exec of the process to finish, and an exec waits for us to reap the
 * other threads that we trace. To avoid that deadlock, this times out with -EAGAIN. Call it with
 * on_alarm() as the handler of SIGALRM. */
static int seize_with_timeout(pid_t tid)
{
    sigset_t set = alarm_only();
    if (sigsetjmp(seize_timed_out, false))
        return -EAGAIN; /* SIGALRM is blocked again, as it was in the handler */
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = SEIZE_TIMEOUT_MICROSECONDS},
              NULL);
    int result = ptrace(PTRACE_SEIZE, tid, 0, OPTIONS) < 0 ? -errno : 0;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return result;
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
    settled_on_seize(thread);
    if (result == 0 && tracer_is_tracing(tid))
        return 1;

    /* The thread is already ours if the timer expired just after the seize, or if a thread that we
     * had seized created it. */
    struct status status = status_read(tid);
    if (status.tracer == gettid())
        return 1;
    thread_destroy(tracee->tracer, thread);
    if (result == 0)
        return adopt_as_main_thread(tracee, pid);
    return result == -EAGAIN || !(result == -ESRCH || status_has_ended(&status)) ? result : 0;
}

/* The threads that are not idle take the first of the new places among the tracee's, from `front`
 * on. Returns how many it has seized, or -errno. */
static int seize_those(struct tracee *tracee, pid_t pid, const unseized_threads *threads, bool idle,
                       size_t front)
{
    int seized = 0;
    VEC_EACH (listed, threads) {
        if (listed->is_idle != idle || thread_find(tracee->tracer, listed->tid))
            continue;
        int result = seize_thread(tracee, pid, listed->tid);
        if (result < 0)
            return result;
        seized += result;
        struct thread *thread = thread_find(tracee->tracer, listed->tid);
        if (!thread)
            continue;
        thread->is_idle = idle;
        thread->seccomp_at_seize = listed->seccomp;
        thread->is_just_seized = true;
        if (!idle && front < thread->index)
            thread_move_to(thread, front);
        front++;
    }
    return seized;
}

/* A seized thread that gets a signal waits until we are done here, so the idle ones come first. */
static int seize_listed_threads(struct tracee *tracee, pid_t pid)
{
    unseized_threads threads = {0};
    size_t front = tracee->threads.count;
    int result = unseized_list(tracee, pid, &threads);
    int idle = result < 0 ? result : seize_those(tracee, pid, &threads, true, front);
    int busy = idle < 0 ? idle : seize_those(tracee, pid, &threads, false, front);
    VEC_FREE(&threads);
    return busy < 0 ? busy : idle + busy;
}

/* This borrows SIGALRM and its timer. An alarm that we inherited or were sent still ends the run.
 */
static int seize_process(struct tracee *tracee, pid_t pid)
{
    struct itimerval timer;
    struct sigaction action;
    sigset_t set = alarm_only();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, &timer);
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO},
              &action);
    was_sent_alarm = sigtimedwait(&set, NULL, &(struct timespec){0}) == SIGALRM;
    int result = seize_listed_threads(tracee, pid);
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
    if (was_sent_alarm)
        raise(SIGALRM);
    return result;
}

static void detach_at_first_stop(struct tracee *tracee, pid_t pid)
{
    VEC_EACH (thread, &tracee->threads)
        (*thread)->is_unwanted |= (*thread)->pid == pid;
}

/* A child made with CLONE_VM runs the same code, so it would meet our breakpoints too. */
static int seize_clone_vm_children(struct tracee *tracee)
{
    id_list children = {0};
    int seized = 0, result = 0;
    pid_t parent = tracee_traced_tid(tracee);
    procfs_children(tracee->pid, &children);
    VEC_EACH (child, &children) {
        if (result < 0 || !task_shares_memory(parent, *child))
            continue;
        result = seize_process(tracee, *child);
        result = result == -ESRCH ? 0 : result;
        seized += result;
        if (result != 0 && !task_shares_memory(parent, *child))
            detach_at_first_stop(tracee, *child); /* the seize has waited for its exec */
    }
    VEC_FREE(&children);
    return result < 0 ? result : seized;
}

/* A thread that calls exec takes over the main thread's id, and the kernel drops the old main
 * thread without a report. If we were not tracing the caller at that moment, no exec event tells
 * us. So we interrupt the id: that fails if an untraced thread has it now. Otherwise the thread
 * stops and reports. */
void tracee_forget_replaced_main_thread(struct tracee *tracee)
{
    struct thread *thread = thread_find(tracee->tracer, tracee->pid);
    if (thread && thread->state != THREAD_HELD && ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0) < 0)
        thread_destroy(tracee->tracer, thread);
}

int tracee_seize_new_threads(struct tracee *tracee)
{
    int threads = seize_process(tracee, tracee->pid);
    /* In the midst of an exec, a listing of the threads can miss the one that lives on. */
    if ((threads == 0 || threads == -ESRCH) && !tracee_traced_tid(tracee) &&
        !procfs_is_over(tracee->pid))
        return -EAGAIN;
    /* The main thread may be a zombie, or an exec may have come before the seize. A tracee that
     * is seized again keeps its handle, which is how such an exec is found. */
    bool keeps_handle = tracee->untraced.is_polled && tracee->memory.memory >= 0;
    if (!keeps_handle && (threads > 0 || (threads == -EAGAIN && tracee_traced_tid(tracee)))) {
        memory_handle_close(&tracee->memory);
        tracee->memory = memory_handle_open(tracee_traced_tid(tracee));
    }
    tracee->has_unlisted_children |= threads != 0;
    if (threads < 0 || !tracee->has_unlisted_children)
        return threads;
    int children = seize_clone_vm_children(tracee);
    tracee->has_unlisted_children = children != 0;
    return children < 0 ? children : threads + children;
}

void tracee_expect_no_threads(struct tracee *tracee)
{
    tracee->all_seized = true;
    tracee->untraced = (struct untraced){0};
}

bool tracee_is_being_seized(const struct tracee *tracee)
{
    return !tracee->all_seized && !tracee->tracer->rescuing &&
           (tracee->mode == TRACEE_HOLDING || tracee->mode == TRACEE_BACKING_OFF);
}

/* Threads that are created or missed meanwhile are seized when the first hold completes. */
static int leave_the_rest_to_a_hold(struct tracee *tracee, int seized)
{
    if (seized <= 0 && seized != -EAGAIN)
        return seized < 0 ? seized : -ESRCH;
    tracee->all_seized = false;
    return 0;
}

int tracer_seize(struct tracer *tracer, pid_t pid, struct tracee **tracee)
{
    *tracee = tracee_create(tracer, pid);
    return leave_the_rest_to_a_hold(*tracee, tracee_seize_new_threads(*tracee));
}

int tracer_seize_before_exec(struct tracer *tracer, pid_t pid)
{
    struct tracee *tracee = tracee_create(tracer, pid);
    int seized;
    do
        seized = tracee_seize_new_threads(tracee);
    while (seized == -EAGAIN && !tracee->threads.count); /* we were only short of CPU time */
    return leave_the_rest_to_a_hold(tracee, seized);
}
