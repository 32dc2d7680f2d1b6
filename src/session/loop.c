/* The loop that waits for stops, signals and deadlines, and how it ends. */
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/signal_name.h"
#include "runtime/crash.h"
#include "session/parts.h"

#define STOPS_BETWEEN_POLLS 64

void session_leave(struct session *session, const char *format, ...)
{
    if (session_is_leaving(session))
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(session->ending, sizeof session->ending, format, args);
    va_end(args);
    session->ended_at = clock_now();
    session->deadline = session->ended_at + ATTACH_TIME;
    session_measure(session);
    if (session->armed)
        monitor_finish(&session->monitor, session->tracer, session->ended_at - session->armed_at);
    VEC_EACH (tracee, &session->tracer->tracees)
        tracee_hold(*tracee);
}

void session_fail(struct session *session, int result, const struct failure *why)
{
    if (session->result == 0) {
        const struct options *options = session->options;
        session->result = result;
        session->failure = *why;
        if (options->launches)
            failure_wrap(&session->failure, result, "cannot profile %s", options->command[0]);
        else
            failure_wrap(&session->failure, result, "cannot attach to %d (%s)",
                         session_target(session)->info.pid, session_target(session)->info.name);
    }
    session_leave(session, "profiling could not go on");
}

/* A launched command decides for itself whether such a signal is its end. */
static void on_own_signal(struct session *session, const struct signalfd_siginfo *signal)
{
    if (signal->ssi_signo == SIGUSR1)
        session_write_now(session, TRIGGER_REQUEST, NULL);
    if (signal->ssi_signo == SIGCHLD || signal->ssi_signo == SIGUSR1)
        return;
    if (!command_on_signal(&session->command, signal) || !session->options->launches)
        session_leave(session, "the profiler got %s", signal_name((int)signal->ssi_signo));
}

static void on_deadline(struct session *session)
{
    struct failure why;
    if (session_is_leaving(session)) {
        log_warning("a thread of the target does not stop; waiting for it, to restore its code");
        session->deadline = NEVER;
    } else if (session->armed) {
        session_leave(session, "the duration passed");
    } else if (!session_target(session)->is_awaited) {
        session_announce(session); /* a child that does not stop is armed when it does */
    } else {
        session_fail(session,
                     remedy(&why, fail(&why, ETIMEDOUT, "one of its threads does not stop"),
                            "It may be frozen, or waiting for a disk. Try again when it runs."),
                     &why);
        /* Nothing was changed in it, and our exit lets go. */
        session_answer(session,
                       &(struct stop){STOP_GONE, .tracee = session->tracer->tracees.items[0]});
    }
}

static void wait_for_input(struct session *session, bool block)
{
    uint64_t due = session_do_chores(session);
    due = min_u64(due, session->deadline);
    uint64_t now = clock_now();
    uint64_t until = block ? min_u64(due, tracer_deadline(session->tracer)) : now;
    struct timespec timeout = clock_timespec(until > now ? until - now : 0);
    struct pollfd inputs[] = {
        {.fd = session->signals.fd, .events = POLLIN},
        {.fd = session_is_leaving(session) ? -1 : STDERR_FILENO},
    };
    ppoll(inputs, COUNT_OF(inputs), until == NEVER ? NULL : &timeout, NULL);

    struct signalfd_siginfo signal;
    if (inputs[0].revents && signals_next(&session->signals, &signal))
        on_own_signal(session, &signal);
    if (inputs[1].revents)
        session_leave(session, "stderr was closed");
    if (clock_now() >= session->deadline)
        on_deadline(session);
}

/* A launched command is waited for even if it could not be profiled. */
static bool goes_on(const struct session *session)
{
    return session->tracer->tracees.count ||
           (session->options->launches && !session_is_leaving(session));
}

static void serve_until_gone(struct session *session)
{
    struct stop stop;
    for (unsigned stops = 1; goes_on(session); stops++) {
        crash_if_asked();
        bool stopped = tracer_next(session->tracer, &stop);
        if (stopped)
            session_answer(session, &stop);
        if (!stopped || stops % STOPS_BETWEEN_POLLS == 0)
            wait_for_input(session, !stopped);
    }
    /* The parent of a target that has died is not told until we have reaped it. */
    while (tracer_next(session->tracer, &stop))
        session_answer(session, &stop);
    session_leave(session, "no process was left to profile");
}

static void rescue(void *context)
{
    struct session *session = context;
    strcpy(session->ending, "the profiler crashed");
    session->deadline = NEVER;
    tracer_rescue(session->tracer);
    VEC_EACH (tracee, &session->tracer->tracees)
        session_abandon(*tracee);
    serve_until_gone(session);
}

static int set_up(struct session *session, const struct options *options, struct reporter *reporter)
{
    const struct probe_kind *kind =
        options->breakpoints == BREAKPOINTS_TRAP ? &PROBE_TRAP : &PROBE_FAST;
    *session = (struct session){
        .options = options,
        .tracer = tracer_create(kind->every_syscall),
        .setup = {kind, options->rate, options->trust_seccomp,
                  module_store_create(&options->debug_search), &session->warnings,
                  .signatures = custom_signatures(&options->custom)},
        .running = MAP_OF(struct process *),
        .monitor = monitor_create(options, &session->live),
        .writer = writer_create(reporter),
    };
    /* Each module keeps a descriptor. */
    getrlimit(RLIMIT_NOFILE, &session->descriptors);
    rlim_t most = session->descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    if (getrandom(&session->setup.random, sizeof session->setup.random, 0) < 0)
        return fail_errno(&session->failure, "no random numbers");
    return 0;
}

int session_run(struct session *session, const struct options *options, struct reporter *reporter)
{
    pid_t pid = 0;
    int result = set_up(session, options, reporter);
    if (result == 0)
        result = session_check(session, &pid);
    if (result == 0 && options->endpoint.any.sa_family)
        result = server_create(options->endpoint, reporter, &session->server, &session->failure);
    if (result == 0)
        result = signals_open(&session->signals, &session->failure);
    if (result < 0)
        return result;

    crash_guard(rescue, session);
    session_begin(session, pid);
    serve_until_gone(session);
    crash_guard(NULL, NULL);
    crash_if_asked();

    if (session->result == 0 && !session->armed && !options->dry_run && !options->launches) {
        struct failure why;
        session_fail(session, fail(&why, ESRCH, "%s first", session->ending), &why);
    }
    return session->result;
}

void session_settle(struct session *session)
{
    server_destroy(session->server);
    writer_destroy(session->writer);
}

void session_release(struct session *session)
{
    tracer_destroy(session->tracer);
    VEC_EACH (process, &session->processes)
        process_destroy(*process);
    VEC_FREE(&session->processes);
    map_clear(&session->running);
    monitor_release(&session->monitor);
    module_store_destroy(session->setup.store);
    warnings_release(&session->warnings);
}
