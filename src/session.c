#include "session.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "crash.h"
#include "dry_run.h"
#include "probe/expectations.h"
#include "trace/access.h"
#include "trace/lookup.h"

#define ATTACH_TIME (10 * SECOND)
#define STOPS_BETWEEN_POLLS 64

static bool is_leaving(const struct session *session)
{
    return session->ending[0] != '\0';
}

static void measure_growth(struct session *session, const struct probe *probe, pid_t tid)
{
    if (!probe || !probe->heap)
        return;
    struct footprint now = footprint_read(tid, probe->own_memory);
    if (!session->first_footprint.known)
        session->first_footprint = now;
    if (now.known)
        session->run.growth = footprint_change(session->first_footprint, now);
}

static void hold_to_leave(struct session *session)
{
    VEC_EACH (tracee, &session->tracer->tracees) {
        measure_growth(session, (*tracee)->owner, tracee_live_tid(*tracee));
        tracee_hold(*tracee);
    }
}

static PRINTF_LIKE(2, 3) void leave(struct session *session, const char *format, ...)
{
    if (is_leaving(session))
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(session->ending, sizeof session->ending, format, args);
    va_end(args);
    session->ended_at = clock_now();
    session->run.duration = session->armed ? session->ended_at - session->armed_at : 0;
    session->deadline = clock_now() + ATTACH_TIME;
    hold_to_leave(session);
}

static void give_up(struct session *session, int result, const struct failure *why)
{
    if (session->armed) {
        notes_add(session->setup.notes, "%s", why->cause);
    } else if (session->result == 0) {
        session->result = result;
        session->failure = *why;
        failure_wrap(&session->failure, result, "cannot attach to %d (%s)", session->run.pid,
                     session->run.name);
    }
    leave(session, "profiling could not go on");
}

static void point_out_children(pid_t pid)
{
    pid_list children = {0};
    procfs_children(pid, &children);
    char *list = lookup_describe(&children);
    if (children.count)
        log_info("its children are not profiled: %s", list);
    free(list);
    VEC_FREE(&children);
}

static void start_profiling(struct session *session)
{
    const struct options *options = session->options;
    session->armed = true;
    session->armed_at = clock_now();
    session->run.started = clock_read(CLOCK_REALTIME);
    session->deadline = options->duration == NEVER ? NEVER : session->armed_at + options->duration;

    if (session->setup.kind->caveat)
        log_info("%s", session->setup.kind->caveat);
    else if (options->custom.allocates)
        log_warning(
            "functions that throw, longjmp or take over %d arguments need --breakpoints trap",
            CPU_REGISTER_ARGUMENTS);
    point_out_children(session->run.pid);
    log_info("profiling %d (%s) %s%s", session->run.pid, session->run.name,
             options->duration != NEVER ? "for "
             : options->command         ? "until the command ends"
                                        : "until Ctrl-C",
             options->duration != NEVER ? units_duration(options->duration).text : "");

    if (options->command) {
        session->result = command_start(&session->command, options, &session->signals,
                                        &session->descriptors, &session->failure);
        if (session->result < 0)
            leave(session, "the command could not start");
    }
}

static void give_probe(struct tracee *tracee, struct probe *probe)
{
    probe->tracee = tracee;
    tracee->owner = probe;
}

static void arm(struct session *session, struct probe *probe)
{
    struct failure why;
    int result = probe_arm(probe, &why);
    if (result < 0 && result != -ESRCH && result != -EAGAIN) {
        give_up(session, result, &why);
        return;
    }
    tracee_release(probe->tracee);
    if (!session->first_footprint.known)
        measure_growth(session, probe, tracee_live_tid(probe->tracee));
    session->saw_allocator |= probe_has_allocator(probe);
    VEC_EACH (module, &probe->loaded.modules) {
        if ((*module)->is_main)
            session->run.executable = *module;
    }
    if (result == 0 && !session->armed)
        start_profiling(session);
}

static void on_held(struct session *session, struct tracee *tracee)
{
    struct probe *probe = tracee->owner;
    struct failure why;
    if (session->options->dry_run && probe && probe->heap && !is_leaving(session)) {
        int result = probe->setup->kind->check_process(probe, &why);
        if (result < 0)
            give_up(session, result, &why);
        leave(session, "it was a dry run");
        return;
    }
    if (probe && probe->heap && !is_leaving(session)) {
        arm(session, probe);
        return;
    }
    if (probe && probe_disarm(probe, &why) < 0)
        log_failure(&why);
    tracee_detach(tracee);
}

static void on_signal(struct probe *probe, const struct stop *stop)
{
    int signal = stop->signal.si_signo;
    if (probe && probe->setup->kind->on_signal(probe, stop->thread, &stop->signal))
        signal = 0;
    thread_resume(stop->thread, signal);
}

/* The process has left this address space. Children that shared it are let go. */
static void abandon(struct tracee *tracee)
{
    struct probe *probe = tracee->owner;
    if (probe && !tracee->tracer->rescuing)
        probe_poll(probe);
    if (probe)
        probe->heap = NULL;
    tracee_hold(tracee);
}

static void on_thread_exit(struct session *session, struct probe *probe, struct thread *thread)
{
    if (probe)
        probe->setup->kind->on_thread_exit(probe, thread);
    if (!tracee_live_tid(thread->tracee)) /* the last chance to see its memory */
        measure_growth(session, probe, thread->tid);
    thread_resume(thread, 0);
}

static void on_exec(struct session *session, const struct stop *stop)
{
    if (stop->child->pid != session->run.pid || is_leaving(session))
        return;
    abandon(stop->tracee);
    heap_free_all(session->heap);
    session->first_footprint.known = false;
    give_probe(stop->child, probe_create(&session->setup, session->heap));
    free(session->run.name);
    free(session->run.command);
    session->run.name = procfs_name(session->run.pid);
    session->run.command = procfs_command(session->run.pid);
    log_debug("the target now runs %s", session->run.command);
}

static void on_end(struct session *session, const struct stop *stop)
{
    if (stop->pid == session->command.pid) {
        command_ended(&session->command, stop->status);
        leave(session, "the command ended with status %d", session->command.status);
    } else if (stop->pid == session->run.pid && WIFSIGNALED(stop->status)) {
        const char *name = sigabbrev_np(WTERMSIG(stop->status));
        session->target_killed = true;
        leave(session, "the process was killed by signal %d (SIG%s)", WTERMSIG(stop->status),
              name ? name : "RT");
    } else if (stop->pid == session->run.pid) {
        leave(session, "the process exited with status %d", WEXITSTATUS(stop->status));
    }
}

static void dispatch(struct session *session, const struct stop *stop)
{
    bool has_tracee = stop->kind != STOP_ANSWERED && stop->kind != STOP_END;
    struct probe *probe = has_tracee ? stop->tracee->owner : NULL;
    switch (stop->kind) {
    case STOP_ANSWERED:
        break;
    case STOP_SIGNAL:
        on_signal(probe, stop);
        break;
    case STOP_THREAD_EXIT:
        on_thread_exit(session, probe, stop->thread);
        break;
    case STOP_FORK:
        if (probe)
            give_probe(stop->child, probe_fork(probe));
        thread_resume(stop->thread, 0);
        break;
    case STOP_EXEC:
        on_exec(session, stop);
        break;
    case STOP_HELD:
        on_held(session, stop->tracee);
        break;
    case STOP_GONE:
        if (probe)
            probe_poll(probe);
        tracee_destroy(stop->tracee);
        if (!session->tracer->rescuing)
            probe_destroy(probe);
        break;
    case STOP_END:
        on_end(session, stop);
        break;
    }
}

static void on_own_signal(struct session *session, const struct signalfd_siginfo *signal)
{
    if (signal->ssi_signo == SIGCHLD)
        return;
    const char *name = sigabbrev_np((int)signal->ssi_signo);
    leave(session, "the profiler got SIG%s", name ? name : "RT");
    command_forward(&session->command, signal);
}

static void on_deadline(struct session *session)
{
    struct failure why;
    if (is_leaving(session)) {
        log_warning("a thread of the target does not stop; waiting for it, to restore its code");
        session->deadline = NEVER;
    } else if (session->armed) {
        leave(session, "the duration passed");
    } else {
        give_up(session,
                remedy(&why, fail(&why, ETIMEDOUT, "one of its threads does not stop"),
                       "It may be frozen, or waiting for a disk. Try again when it runs."),
                &why);
        while (session->tracer->tracees.count) /* nothing was changed; our exit lets go */
            dispatch(session,
                     &(struct stop){STOP_GONE, .tracee = session->tracer->tracees.items[0]});
    }
}

/* Returns when they next need it. */
static uint64_t poll_probes(const struct tracer *tracer)
{
    uint64_t deadline = NEVER;
    VEC_EACH (tracee, &tracer->tracees) {
        if ((*tracee)->owner)
            deadline = min_u64(deadline, probe_poll((*tracee)->owner));
    }
    return deadline;
}

static void wait_for_input(struct session *session, bool block)
{
    uint64_t due = min_u64(session->deadline, poll_probes(session->tracer));
    uint64_t now = clock_now();
    uint64_t until = block ? min_u64(due, tracer_deadline(session->tracer)) : now;
    struct timespec timeout = clock_timespec(until > now ? until - now : 0);
    struct pollfd inputs[] = {
        {.fd = session->signals.fd, .events = POLLIN},
        {.fd = is_leaving(session) ? -1 : STDERR_FILENO},
    };
    ppoll(inputs, COUNT_OF(inputs), until == NEVER ? NULL : &timeout, NULL);

    struct signalfd_siginfo signal;
    if (inputs[0].revents && signals_next(&session->signals, &signal))
        on_own_signal(session, &signal);
    if (inputs[1].revents)
        leave(session, "stderr was closed");
    if (clock_now() >= session->deadline)
        on_deadline(session);
}

static void serve_until_gone(struct session *session)
{
    struct stop stop;
    for (unsigned stops = 1; session->tracer->tracees.count; stops++) {
        crash_if_asked();
        bool stopped = tracer_next(session->tracer, &stop);
        if (stopped)
            dispatch(session, &stop);
        if (!stopped || stops % STOPS_BETWEEN_POLLS == 0)
            wait_for_input(session, !stopped);
    }
    /* The parent of a target that has died is not told until we have reaped it. */
    while (tracer_next(session->tracer, &stop))
        dispatch(session, &stop);
}

static void rescue(void *context)
{
    struct session *session = context;
    strcpy(session->ending, "the profiler crashed");
    session->deadline = NEVER;
    tracer_rescue(session->tracer);
    VEC_EACH (tracee, &session->tracer->tracees)
        abandon(*tracee);
    serve_until_gone(session);
}

/* Reads the target's files while it still runs. Returns a live thread. */
static pid_t survey(struct probe *probe, pid_t pid)
{
    pid_list tids = {0};
    struct maps maps = {0};
    pid_t tid = pid;
    if (procfs_threads(pid, &tids) == 0) {
        for (size_t i = 0; i < tids.count && !maps.mappings.count; i++) {
            tid = tids.items[i];
            if (maps_read(tid, &maps) == 0)
                probe_survey(probe, tid, &maps);
        }
    }
    maps_release(&maps);
    VEC_FREE(&tids);
    return tid;
}

/* A filter can be read only from a thread that is stopped. */
static bool must_stop_to_check(const struct probe *probe, pid_t tid)
{
    char *status = procfs_read(NULL, "/proc/%d/status", tid);
    bool filtered = procfs_number(status, "Seccomp", 0) != 0;
    free(status);
    return filtered && probe->setup->kind->check_process;
}

static void attach(struct session *session)
{
    struct failure why;
    struct tracee *tracee;
    struct probe *probe = probe_create(&session->setup, session->heap);
    pid_t tid = survey(probe, session->run.pid);
    bool dry_run = session->options->dry_run;
    int result = dry_run ? dry_run_print(probe, tid, &why) : 0;
    if (result == 0)
        result = expectations_check(probe, true, &why);
    if (result < 0)
        give_up(session, result, &why);
    if (result < 0 || (dry_run && !must_stop_to_check(probe, tid))) {
        probe_destroy(probe);
        return;
    }
    result = tracer_seize(session->tracer, session->run.pid, &tracee);
    give_probe(tracee, probe);
    session->deadline = clock_now() + ATTACH_TIME;
    if (result < 0)
        give_up(session, access_explain("/proc", session->run.pid, -result, &why), &why);
    else
        tracee_hold(tracee);
}

static int check_target_and_outputs(struct session *session)
{
    struct run *run = &session->run;
    run->pid = session->options->pid;
    const char *name = session->options->process_name;
    int result = name ? lookup_process(name, &run->pid, &session->failure) : 0;
    if (result < 0)
        return result;
    result = access_check("/proc", run->pid, &run->pid, &session->failure);
    run->name = procfs_name(run->pid);
    run->command = procfs_command(run->pid);
    if (result == -ESRCH)
        return failure_wrap(&session->failure, result, "cannot attach to %d", run->pid);
    if (result < 0)
        return failure_wrap(&session->failure, result, "cannot attach to %d (%s)", run->pid,
                            run->name);
    VEC_EACH (output, &session->options->outputs) {
        result = destination_check(*output, run->pid, run->name, &session->failure);
        if (result < 0)
            return result;
    }
    return 0;
}

int session_run(struct session *session, const struct options *options)
{
    const struct probe_kind *kind =
        options->breakpoints == BREAKPOINTS_TRAP ? &PROBE_TRAP : &PROBE_FAST;
    *session = (struct session){
        .options = options,
        .tracer = tracer_create(kind->every_syscall),
        .setup = {kind, options->rate, options->trust_seccomp,
                  module_store_create(&options->debug_search), &session->run.notes,
                  custom_signatures(&options->custom), .rates = &session->run.rates},
        .heap = heap_create(),
        .run = {.breakpoints = kind->name,
                .rate = options->rate,
                .older_than = options->older_than,
                .without_frees = options->custom.allocates && !options->custom.frees,
                .without_sizes = options->custom.allocates && !options->custom.has_sizes,
                .wrappers = &options->wrappers,
                .ending = session->ending},
    };
    /* Each module keeps a descriptor. */
    getrlimit(RLIMIT_NOFILE, &session->descriptors);
    rlim_t most = session->descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});

    int result = check_target_and_outputs(session);
    if (result == 0 && getrandom(&session->setup.random, sizeof session->setup.random, 0) < 0)
        result = fail_errno(&session->failure, "no random numbers");
    if (result == 0)
        result = signals_open(&session->signals, &session->failure);
    if (result < 0)
        return result;

    crash_guard(rescue, session);
    attach(session);
    serve_until_gone(session);
    crash_guard(NULL, NULL);
    crash_if_asked();

    if (options->dry_run)
        return session->result;
    if (session->result == 0 && !session->armed)
        return fail(&session->failure, ESRCH, "cannot attach to %d (%s): %s first",
                    session->run.pid, session->run.name, session->ending);
    if (session->result == 0 && !session->saw_allocator)
        notes_add(&session->run.notes, "no allocator was loaded while the process was profiled");
    if (session->result == 0 && options->older_than > session->run.duration)
        notes_add(&session->run.notes,
                  "the run was shorter than --older-than, so nothing counts as in use");
    return session->result;
}

struct snapshot *session_snapshot(const struct session *session)
{
    uint64_t age = session->options->older_than;
    return heap_snapshot(session->heap,
                         age ? session->ended_at - min_u64(age, session->ended_at) : NEVER);
}

void session_release(struct session *session)
{
    tracer_destroy(session->tracer);
    heap_destroy(session->heap);
    module_store_destroy(session->setup.store);
    notes_release(&session->run.notes);
    free(session->run.name);
    free(session->run.command);
}
