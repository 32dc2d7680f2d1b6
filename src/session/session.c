/* The tracing thread's loop, and what it does at each change of phase. */
#include "session/session.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log_queue.h"
#include "base/signal_name.h"
#include "base/units.h"
#include "base/wakeup.h"
#include "launch/command.h"
#include "ptrace/waits.h"
#include "runtime/crash.h"
#include "runtime/descriptors.h"
#include "session/capture.h"
#include "session/hands_off.h"
#include "session/heaps/closing.h"
#include "session/leaving.h"
#include "session/periodic.h"
#include "session/rate_choice.h"
#include "session/startup.h"
#include "session/stops.h"
#include "session/timeout.h"

#define STATUS_TIMED_OUT 124 /* as of timeout(1) */
#define STOPS_BETWEEN_POLLS 64
#define LEAVING_CHECK (100 * MILLISECOND)

/* A signal that is sent both to us and to our process group, as by timeout(1), can come twice. */
#define SIGNAL_ECHO (200 * MILLISECOND)

struct session {
    const struct options *options;
    struct reporter *reporter;
    struct lifecycle lifecycle;
    int result; /* of the first failure, or 0 */
    struct failure *why;
    uint64_t told_to_end_at; /* by a signal; or 0 */
    uint64_t timeout_at;     /* while --timeout has yet to pass; or NEVER */
    bool has_timed_out;
    bool has_stragglers;
    bool waits_to_leave;   /* detaching has timed out, and the user was told */
    uint64_t periodic_due; /* 0 after an event that may have given the periodic work more to do */

    int wakeup;
    struct signals *signals;
    struct command *command;
    struct warnings warnings;
    struct module_store *modules;
    struct tracer *tracer;
    struct probe_group *probes;
    struct process_table *processes;
    struct periodic *periodic;
    struct exit_checks *exit_checks;
};

struct session *session_create(const struct options *options, struct reporter *reporter)
{
    struct tracer_settings tracing = {options->breakpoints->has_traps, options->follows_forks,
                                      .is_hands_off = options->is_hands_off};
    struct session session = {
        .options = options,
        .reporter = reporter,
        .timeout_at = NEVER,
        .wakeup = -1,
        .command =
            command_create(options->command, descriptors_raise_limit(), options->profile_on_stdout),
        .modules = module_store_create(&options->debug_search),
        .tracer = tracer_create(tracing),
    };
    return xcopy(&session, sizeof session);
}

void session_destroy(struct session *session)
{
    exit_checks_destroy(session->exit_checks);
    periodic_destroy(session->periodic);
    process_table_destroy(session->processes);
    probe_group_destroy(session->probes);
    tracer_destroy(session->tracer);
    module_store_destroy(session->modules);
    warnings_release(&session->warnings);
    command_destroy(session->command);
    signals_destroy(session->signals);
    if (session->wakeup >= 0)
        close(session->wakeup);
    free(session);
}

/* ---- Changes of phase */

/* Only the first reason counts. */
static PRINTF_LIKE(2, 3) void begin_detaching(struct session *session, const char *reason_format,
                                              ...)
{
    enum phase before = session->lifecycle.phase;
    if (phase_is_ending(before))
        return;
    char reason[END_REASON_SIZE];
    va_list args;
    va_start(args, reason_format);
    vsnprintf(reason, sizeof reason, reason_format, args);
    va_end(args);
    lifecycle_begin_detaching(&session->lifecycle,
                              session->has_timed_out ? "the timeout passed" : reason);
    if (before == PHASE_PROFILING)
        periodic_end(session->periodic);
    tracer_hold_all_to_leave(session->tracer);
}

static void fail_to_start(struct session *session, int result, const struct failure *why)
{
    if (session->result == 0) {
        session->result = result;
        *session->why = *why;
        if (session->options->launches) {
            failure_wrap(session->why, result, "cannot profile %s", session->options->command[0]);
        } else {
            const struct process_info *target = &process_table_target(session->processes)->info;
            failure_wrap(session->why, result, "cannot attach to %d (%s)", target->pid,
                         target->name);
        }
    }
    begin_detaching(session, "profiling could not go on");
}

/* With -p, the command after "--" starts now, and is not profiled. */
static void begin_profiling(struct session *session)
{
    const struct options *options = session->options;
    lifecycle_begin_profiling(&session->lifecycle, options->duration);
    startup_print_caveats(options);
    if (options->is_hands_off)
        log_info(HANDS_OFF_CAVEAT);
    periodic_begin(session->periodic);
    startup_print_target(options, &process_table_target(session->processes)->info);
    if (!options->command || options->launches)
        return;
    session->result = command_fork(session->command, session->signals, session->why);
    if (session->result < 0)
        begin_detaching(session, "the command could not start");
    else
        command_proceed(session->command, true);
}

/* Profiling goes on while the processes die, since their exit stops give their stacks. */
static void time_out(struct session *session)
{
    session->timeout_at = NEVER;
    if (!command_pid(session->command))
        return;
    session->has_timed_out = true;
    log_info("the timeout of %s has passed; ending the command and its children",
             units_duration(session->options->timeout).text);
    timeout_end_tree(command_pid(session->command), session->processes, session->modules,
                     &session->warnings);
    session->lifecycle.deadline = clock_now() + DETACH_TIMEOUT;
}

static bool awaits_killed_tree(const struct session *session)
{
    return session->has_timed_out && !phase_is_ending(session->lifecycle.phase);
}

/* ---- Events */

static void on_process_end(struct session *session, pid_t pid, int wait_status)
{
    if (session->options->is_hands_off && pid == process_table_target(session->processes)->info.pid)
        hands_off_on_end(session->processes, &session->warnings);
    const struct process *process = process_table_end(session->processes, pid, wait_status);
    struct process_ending ending =
        process ? process->info.ending : (struct process_ending){true, .wait_status = wait_status};
    bool is_command = pid == command_pid(session->command);
    if (is_command)
        command_ended(session->command, wait_status);
    if (awaits_killed_tree(session))
        session->lifecycle.deadline = clock_now() + DETACH_TIMEOUT;
    else if (is_command || (process && process == process_table_target(session->processes)))
        begin_detaching(session, "the %s %s", is_command ? "command" : "process",
                        process_ending_text(ending).text);
}

/* A dry run holds its target only to check the seccomp filter, and arms nothing. */
static bool ends_dry_run(struct session *session, const struct stop *stop)
{
    if (!session->options->dry_run || stop->kind != STOP_HELD ||
        session->lifecycle.phase != PHASE_STARTING)
        return false;
    struct binding binding = process_table_binding(session->processes, stop->tracee);
    if (!binding_is_active(binding))
        return false;
    struct failure why;
    int result = probe_check_syscalls(binding.probe, &why);
    if (result < 0)
        fail_to_start(session, result, &why);
    begin_detaching(session, "it was a dry run");
    return true;
}

/* A program may make any number of these stops, and they concern only one thread. */
static bool is_routine(const struct stop *stop)
{
    return stop->kind == STOP_HANDLED || stop->kind == STOP_SIGNAL ||
           stop->kind == STOP_NEW_THREAD ||
           (stop->kind == STOP_THREAD_EXIT && tracee_live_tid(stop->tracee));
}

static void on_stop(struct session *session, const struct stop *stop)
{
    if (!is_routine(stop))
        session->periodic_due = 0;
    if (session->lifecycle.phase == PHASE_DETACHING && !session->waits_to_leave &&
        (stop->kind == STOP_GONE || stop->kind == STOP_END))
        session->lifecycle.deadline = clock_now() + DETACH_TIMEOUT;
    periodic_on_stop(session->periodic, stop);
    if (stop->kind == STOP_END) {
        on_process_end(session, stop->pid, stop->status);
    } else if (!ends_dry_run(session, stop)) {
        struct stop_context context = {session->options,     session->lifecycle.phase,
                                       session->processes,   &session->warnings,
                                       session->exit_checks, session->lifecycle.profiling_at != 0};
        struct failure why;
        int result = stops_handle(&context, stop, &why);
        if (result < 0)
            fail_to_start(session, result, &why);
    }
    if (session->lifecycle.phase != PHASE_STARTING || session->options->dry_run ||
        session->has_timed_out || process_table_awaited(session->processes))
        return;
    startup_seize_missed_children(session->options, session->processes, &session->warnings);
    if (process_table_awaited(session->processes) == 0)
        begin_profiling(session);
}

static void on_own_signal(struct session *session, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    if (number == SIGCHLD)
        tracer_note_child_signal(session->tracer, (pid_t)signal->ssi_pid);
    if (number == SIGUSR1)
        periodic_write(session->periodic, TRIGGER_REQUEST);
    if (number == SIGCHLD || number == SIGUSR1)
        return;
    session->told_to_end_at = clock_now();
    if (session->lifecycle.phase != PHASE_RESCUING)
        exit_checks_cancel(session->exit_checks);
    /* A launched command decides for itself whether a signal such as SIGINT is its end. */
    if (!command_on_signal(session->command, signal) || !session->options->launches)
        begin_detaching(session, "the profiler got %s", signal_name(number));
}

/* A child that has not stopped yet is armed when it does. */
static void note_unarmed_children(struct session *session)
{
    for (size_t i = 0; i < process_table_count(session->processes); i++) {
        const struct process *process = process_table_at(session->processes, i);
        if (!process->is_awaited)
            continue;
        warnings_add(&session->warnings,
                     "%d (%s) could not be stopped and hooked before profiling began, so its calls "
                     "were not seen until it was",
                     process->info.pid, process->info.name);
        heap_note_unseen_calls(process->heap);
    }
}

static void on_attach_timeout(struct session *session)
{
    if (!process_table_target(session->processes)->is_awaited) {
        startup_seize_missed_children(session->options, session->processes, &session->warnings);
        note_unarmed_children(session);
        begin_profiling(session);
        return;
    }
    struct failure why;
    fail_to_start(session,
                  remedy(&why, fail(&why, ETIMEDOUT, "one of its threads does not stop"),
                         "It may be frozen, or waiting for a disk. Try again when it runs."),
                  &why);
    session->lifecycle.deadline = clock_now() + LEAVING_CHECK; /* we have waited long enough */
}

/* We wait for a command anyway, and cannot wait for its stops and its end in different ways. */
static void on_detach_timeout(struct session *session)
{
    bool command_runs = command_pid(session->command) && !session->has_timed_out;
    session->lifecycle.deadline = clock_now() + LEAVING_CHECK;
    if (exit_checks_keep_threads(session->exit_checks)) {
        session->lifecycle.deadline = clock_now() + DETACH_TIMEOUT;
    } else if (!command_runs && leaving_is_safe(session->processes, session->told_to_end_at ||
                                                                        session->has_timed_out)) {
        session->has_stragglers = true;
        leaving_give_up(session->processes, &session->warnings);
    } else if (!session->waits_to_leave) {
        session->waits_to_leave = true;
        leaving_explain_wait(session->processes, command_runs);
        periodic_write(session->periodic, TRIGGER_REQUEST);
    }
}

static void on_deadline(struct session *session)
{
    switch (session->lifecycle.phase) {
    case PHASE_STARTING:
        if (session->has_timed_out)
            begin_detaching(session, "the timeout passed");
        else
            on_attach_timeout(session);
        break;
    case PHASE_PROFILING:
        begin_detaching(session, "the duration passed");
        break;
    case PHASE_DETACHING:
        on_detach_timeout(session);
        break;
    case PHASE_RESCUING: /* has no deadline */
        break;
    }
}

/* ---- The loop */

/* Does the periodic work, and then checks for every event but a stop. With `block`, it first waits
 * for one; a stop ends the wait too, with its SIGCHLD. */
static void poll_events(struct session *session, bool block)
{
    enum {
        SIGNALS,
        WAKEUP,
        STDERR
    };
    if (session->lifecycle.phase != PHASE_PROFILING || clock_now() >= session->periodic_due)
        session->periodic_due = periodic_run(session->periodic);
    uint64_t due = min_u64(session->periodic_due, session->lifecycle.deadline);
    if (session->lifecycle.phase != PHASE_RESCUING)
        due = min_u64(min_u64(due, session->timeout_at), exit_checks_poll(session->exit_checks));
    uint64_t now = clock_now();
    uint64_t until = block ? min_u64(due, tracer_deadline(session->tracer)) : now;
    struct timespec timeout = clock_timespec(until > now ? until - now : 0);
    struct pollfd inputs[] = {
        [SIGNALS] = {.fd = signals_fd(session->signals), .events = POLLIN},
        [WAKEUP] = {.fd = session->wakeup, .events = POLLIN},
        [STDERR] = {.fd = phase_is_ending(session->lifecycle.phase) ? -1 : STDERR_FILENO},
    };
    ppoll(inputs, COUNT_OF(inputs), until == NEVER ? NULL : &timeout, NULL);

    struct signalfd_siginfo signal;
    if (inputs[SIGNALS].revents && signals_next(session->signals, &signal))
        on_own_signal(session, &signal);
    if (inputs[WAKEUP].revents) {
        wakeup_clear(session->wakeup);
        session->periodic_due = 0;
    }
    if (inputs[STDERR].revents)
        begin_detaching(session, "stderr was closed");
    if (clock_now() >= session->timeout_at && session->lifecycle.phase != PHASE_RESCUING)
        time_out(session);
    if (clock_now() >= session->lifecycle.deadline)
        on_deadline(session);
}

/* A launched command is waited for even if it could not be profiled. */
static bool has_more_to_do(const struct session *session)
{
    return tracer_tracee_count(session->tracer) ||
           (session->options->launches && !phase_is_ending(session->lifecycle.phase) &&
            !(session->has_timed_out && !command_pid(session->command)));
}

static void run_loop(struct session *session)
{
    struct stop stop;
    for (unsigned stops = 1; has_more_to_do(session); stops++) {
        crash_if_deferred();
        bool stopped = tracer_next(session->tracer, &stop);
        if (stopped) {
            bool counts = session->lifecycle.phase == PHASE_PROFILING;
            on_stop(session, &stop);
            waits_end(session->tracer, counts);
        }
        if (!stopped || stops % STOPS_BETWEEN_POLLS == 0)
            poll_events(session, !stopped);
    }
    /* The parent of a target that has died is not told until we have reaped it. */
    while (tracer_next(session->tracer, &stop))
        on_stop(session, &stop);
    begin_detaching(session, "no process was left to profile");
}

/* Runs in our crash handler. */
static void rescue(void *context)
{
    struct session *session = context;
    struct stop unfinished;
    lifecycle_begin_rescuing(&session->lifecycle);
    if (tracer_rescue(session->tracer, &unfinished))
        on_stop(session, &unfinished);
    for (size_t i = 0; i < tracer_tracee_count(session->tracer); i++)
        process_table_abandon(session->processes, tracer_tracee_at(session->tracer, i));
    run_loop(session);
}

/* ---- Starting and ending */

/* Checks all that can be checked before a process is touched. */
static int set_up(struct session *session, pid_t *pid, struct failure *why)
{
    const struct options *options = session->options;
    struct probe_settings settings = {
        .kind = options->breakpoints,
        .signatures = custom_signatures(&options->custom, options->hooks_mappings),
        .rate_policy = rate_choose_policy(options),
        .trust_seccomp = options->trust_seccomp,
        .is_hands_off = options->is_hands_off,
        .store = session->modules,
        .warnings = &session->warnings,
    };
    if (getrandom(&settings.seed, sizeof settings.seed, 0) < 0)
        return fail_errno(why, "no random numbers");
    settings.wakeup = session->wakeup = wakeup_open(why);
    if (session->wakeup < 0)
        return session->wakeup;
    session->probes = probe_group_create(settings);
    session->processes =
        process_table_create(session->tracer, session->probes, options->per_process);
    session->exit_checks = exit_checks_create(options, session->tracer, session->wakeup);
    session->periodic = periodic_create(options, &session->lifecycle, session->processes,
                                        &session->warnings, session->reporter);

    int result = startup_check(options, pid, why);
    if (result == 0)
        result = periodic_listen(session->periodic, session->wakeup, why);
    return result < 0 ? result : signals_open(&session->signals, why);
}

static void start_log_queue(void)
{
    if (log_queue_start() < 0)
        log_warning("cannot start a thread, so a process may have to wait for our stderr");
}

static int launch(struct session *session, struct failure *why)
{
    int result = command_fork(session->command, session->signals, why);
    if (result < 0)
        return result;
    start_log_queue(); /* after the fork: glibc sets a signal's action for its first thread */
    result = startup_seize_command(session->processes, command_pid(session->command), why);
    command_proceed(session->command, result == 0);
    if (session->options->timeout)
        session->timeout_at = clock_now() + session->options->timeout;
    return result;
}

static void trace(struct session *session, pid_t pid)
{
    const struct options *options = session->options;
    struct failure why;
    crash_guard(rescue, session, session->wakeup);
    if (!options->launches)
        start_log_queue();
    int result = options->launches
                     ? launch(session, &why)
                     : startup_attach(options, session->processes, &session->warnings, pid, &why);
    session->lifecycle.deadline = options->launches ? NEVER : clock_now() + ATTACH_TIMEOUT;
    if (result < 0)
        fail_to_start(session, result, &why);
    run_loop(session);
    crash_unguard();
    crash_if_deferred();

    if (tracer_has_cut_call_short(session->tracer))
        warnings_add(&session->warnings, SHORT_CALL_WARNING);
    if (!session->lifecycle.profiling_at && !options->dry_run && !options->launches)
        fail_to_start(session, fail(&why, ESRCH, "%s first", session->lifecycle.end_reason), &why);
}

/* A signal cancels this, so that the profile is still written. */
static void read_heaps(struct session *session)
{
    uint64_t deaf_until = session->told_to_end_at ? session->told_to_end_at + SIGNAL_ECHO : 0;
    struct closing closing = {session->options,
                              session->processes,
                              &session->warnings,
                              {session->signals, session->command, .deaf_until = deaf_until},
                              session->has_stragglers};
    closing_run(&closing);
}

/* Profiling has ended before the command. The last profile must say whether that timed out, so the
 * files are written now and again later. */
static void await_timeout(struct session *session)
{
    periodic_write(session->periodic, TRIGGER_INTERVAL);
    if (!command_wait_until(session->command, session->signals, session->timeout_at))
        time_out(session);
}

int session_run(struct session *session, struct failure *why)
{
    pid_t pid = 0;
    session->why = why;
    session->result = set_up(session, &pid, why);
    if (session->result == 0)
        trace(session, pid);
    if (session->periodic)
        periodic_stop_server(session->periodic);
    if (session->processes)
        baseline_readers_stop(process_table_baseline_readers(session->processes));
    if (session->lifecycle.profiling_at)
        read_heaps(session);
    if (session->result == 0 && session->timeout_at != NEVER && command_pid(session->command))
        await_timeout(session);
    /* No process depends on us any more, and naming and writing can be slow. */
    signals_allow_quitting(!command_pid(session->command));
    log_queue_allow_waiting();
    if (session->periodic) {
        periodic_stop_threads(session->periodic);
        exit_checks_finish(session->exit_checks);
    }
    return session->result;
}

struct recording *session_recording(const struct session *session)
{
    if (!session->lifecycle.profiling_at)
        return NULL;
    struct recording *recording = periodic_capture_now(session->periodic);
    capture_add_residency(recording, session->options);
    if (session->options->checks_leaks)
        capture_add_leaks(recording);
    return recording;
}

bool session_target_was_killed(const struct session *session)
{
    return !session->options->launches && session->processes &&
           process_table_count(session->processes) &&
           process_ending_signal(process_table_target(session->processes)->info.ending) >= 0;
}

int session_wait_for_command(struct session *session)
{
    bool runs = command_pid(session->command);
    if (!session->has_timed_out &&
        !command_wait_until(session->command, session->signals, session->timeout_at))
        time_out(session);
    if (session->has_timed_out)
        command_wait_until(session->command, session->signals, clock_now() + DETACH_TIMEOUT);
    if (runs)
        signals_allow_quitting(true);
    return session->has_timed_out ? STATUS_TIMED_OUT : command_status(session->command);
}
