#include "ptrace/pause.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/wakeup.h"
#include "procfs/access.h"

#define HOLD_TIMEOUT (3 * SECOND)

/* How long we wait to detach a thread that is still in the kernel, before we exit without that. */
#define DETACH_TIMEOUT SECOND

/* The caller's thread may take a SIGCHLD that was meant for us, so no wait is longer than this. */
#define LONGEST_WAIT (20 * MILLISECOND)

struct pause {
    struct pause_request request;
    pthread_t thread;
    bool has_thread;
    int wakeup, child_signals;
    sem_t answered; /* `result` and `why` are set */
    atomic_bool is_over;

    /* The tracer thread sets the rest. */
    pid_t tracer_tid;
    struct tracer *tracer;
    struct tracee *tracee; /* NULL once the process has ended or has called exec */
    bool is_held, has_stragglers;
    int result;
    struct failure why;
    struct pause_outcome outcome;
};

/* Any other tracee is a new child, or a new program, which is let go at once. */
static void on_stop(struct pause *pause, const struct stop *stop)
{
    switch (stop->kind) {
    case STOP_HELD:
        if (stop->tracee == pause->tracee)
            pause->is_held = true;
        else
            tracee_detach(stop->tracee);
        break;
    case STOP_SIGNAL:
        thread_resume(stop->thread, stop->signal.si_signo);
        break;
    case STOP_ACCESS_LOST:
    case STOP_THREAD_EXIT:
    case STOP_FORK:
    case STOP_NEW_THREAD:
        thread_resume(stop->thread, 0);
        break;
    case STOP_EXEC:
        if (tracee_pid(stop->child) == pause->request.pid)
            pause->tracee = NULL;
        break;
    case STOP_GONE:
        if (stop->tracee == pause->tracee)
            pause->tracee = NULL;
        tracee_destroy(stop->tracee);
        break;
    case STOP_END:
        if (stop->pid == pause->request.pid)
            pause->outcome = (struct pause_outcome){.has_ended = true, .wait_status = stop->status};
        break;
    case STOP_HANDLED:
        break;
    }
}

/* Handles one stop, or waits a little for one. */
static void step(struct pause *pause, uint64_t deadline)
{
    struct stop stop;
    if (tracer_next(pause->tracer, &stop)) {
        on_stop(pause, &stop);
        return;
    }
    uint64_t due = min_u64(tracer_deadline(pause->tracer), deadline);
    struct timespec timeout = clock_timespec(min_u64(minus_u64(due, clock_now()), LONGEST_WAIT));
    struct pollfd inputs[] = {{pause->child_signals, .events = POLLIN},
                              {pause->wakeup, .events = POLLIN}};
    struct signalfd_siginfo signal;
    ppoll(inputs, COUNT_OF(inputs), &timeout, NULL);
    if (inputs[1].revents)
        wakeup_clear(pause->wakeup);
    while (read(pause->child_signals, &signal, sizeof signal) > 0)
        tracer_note_child_signal(pause->tracer, (pid_t)signal.ssi_pid);
}

static void wait_for_hold(struct pause *pause, uint64_t deadline)
{
    while (pause->tracee && !pause->is_held && clock_now() < deadline)
        step(pause, deadline);
}

static int hold(struct pause *pause, uint64_t *stopped_at, struct failure *why)
{
    pid_t pid = pause->request.pid;
    int result = tracer_seize(pause->tracer, pid, &pause->tracee);
    if (result < 0)
        return access_explain("/proc", pid, -result, why);
    *stopped_at = clock_now();
    tracee_hold(pause->tracee);
    uint64_t patience = pause->request.patience;
    wait_for_hold(pause, *stopped_at + (patience ? patience : HOLD_TIMEOUT));
    if (patience && pause->tracee && !pause->is_held) {
        tracer_hold_all_to_leave(pause->tracer);
        wait_for_hold(pause, *stopped_at + HOLD_TIMEOUT);
    }
    if (!pause->tracee)
        return fail(why, ESRCH, "it has ended, or has called exec");
    if (!pause->is_held)
        return remedy(why, fail(why, ETIMEDOUT, "one of its threads does not stop"),
                      "It may be frozen, or waiting for a disk. Try again when it runs.");
    int error = tracee_seize_error(pause->tracee);
    return error ? access_explain("/proc", pid, error, why) : 0;
}

/* A thread is detached at its next stop, so any that runs is first interrupted. */
static void start_detaching(struct pause *pause)
{
    pause->tracee = NULL;
    tracer_hold_all_to_leave(pause->tracer);
    for (size_t i = 0; i < tracer_tracee_count(pause->tracer); i++)
        tracee_detach(tracer_tracee_at(pause->tracer, i));
}

static void finish_detaching(struct pause *pause)
{
    uint64_t deadline = clock_now() + DETACH_TIMEOUT;
    while (tracer_tracee_count(pause->tracer) && clock_now() < deadline)
        step(pause, deadline);
    pause->has_stragglers = tracer_tracee_count(pause->tracer) > 0;
    pause->outcome.has_cut_call_short = tracer_has_cut_call_short(pause->tracer);
}

static void *trace(void *context)
{
    struct pause *pause = context;
    uint64_t stopped_at = 0;
    pause->tracer_tid = gettid();
    pause->tracer = tracer_create((struct tracer_settings){.only_reads = true});
    pause->result = hold(pause, &stopped_at, &pause->why);
    if (pause->result == 0 && pause->request.on_held)
        pause->request.on_held(pause->request.context, pause->tracee);
    bool lasts = pause->result == 0 && pause->request.lasts;
    if (lasts)
        sem_post(&pause->answered);
    while (lasts && !pause->is_over)
        step(pause, NEVER); /* a process that is killed meanwhile needs us in order to die */
    start_detaching(pause);
    if (pause->result == 0)
        log_debug("%d was stopped for %.2f ms", pause->request.pid,
                  (double)(clock_now() - stopped_at) / MILLISECOND);
    finish_detaching(pause);
    tracer_destroy(pause->tracer);
    if (!lasts)
        sem_post(&pause->answered);
    return NULL;
}

static int open_descriptors(struct pause *pause, struct failure *why)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    pause->child_signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (pause->child_signals < 0)
        return fail_errno(why, "cannot wait for signals");
    pause->wakeup = wakeup_open(why);
    return pause->wakeup < 0 ? pause->wakeup : 0;
}

int pause_begin(struct pause_request request, struct pause **begun, struct failure *why)
{
    struct pause *pause = *begun = xcopy(&(struct pause){request, .wakeup = -1}, sizeof *pause);
    sem_init(&pause->answered, false, 0);
    int result = open_descriptors(pause, why);
    if (result < 0)
        return result;
    int error = pthread_create(&pause->thread, NULL, trace, pause);
    if (error)
        return fail(why, error, "cannot start a thread: %s", strerror(error));
    pause->has_thread = true;
    while (sem_wait(&pause->answered) < 0)
        continue;
    *why = pause->why;
    return pause->result;
}

/* pthread_join() returns a moment before the kernel detaches what the thread still traced. */
static void join_tracer(struct pause *pause)
{
    pause->is_over = true;
    wakeup_send(pause->wakeup);
    pthread_join(pause->thread, NULL);
    uint64_t deadline = clock_now() + DETACH_TIMEOUT;
    while (pause->has_stragglers && tgkill(getpid(), pause->tracer_tid, 0) == 0 &&
           clock_now() < deadline)
        sched_yield();
}

struct pause_outcome pause_end(struct pause *pause)
{
    if (pause->has_thread)
        join_tracer(pause);
    struct pause_outcome outcome = pause->outcome;
    if (pause->wakeup >= 0)
        close(pause->wakeup);
    if (pause->child_signals >= 0)
        close(pause->child_signals);
    sem_destroy(&pause->answered);
    free(pause);
    return outcome;
}
