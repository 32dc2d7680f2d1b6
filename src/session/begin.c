/* How a run starts: by attaching to a process and its children, or by launching a command. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "probe/expectations.h"
#include "procfs/access.h"
#include "procfs/lookup.h"
#include "procfs/status.h"
#include "session/dry_run.h"
#include "session/parts.h"

static int check_target(const struct options *options, pid_t *pid, struct failure *why)
{
    *pid = options->pid;
    int result = options->process_name ? lookup_process(options->process_name, pid, why) : 0;
    if (result < 0)
        return result;
    result = access_check("/proc", *pid, pid, why);
    char *name = procfs_name(*pid);
    if (result == -ESRCH)
        failure_wrap(why, result, "cannot attach to %d", *pid);
    else if (result < 0)
        failure_wrap(why, result, "cannot attach to %d (%s)", *pid, name);
    free(name);
    return result;
}

int session_check(struct session *session, pid_t *pid)
{
    const struct options *options = session->options;
    *pid = getpid();
    int result = options->launches ? 0 : check_target(options, pid, &session->failure);
    char *name = options->launches ? xstring(basename(options->command[0])) : procfs_name(*pid);
    VEC_EACH (output, &options->outputs) {
        if (result == 0)
            result = destination_check(*output, *pid, name, &session->failure);
    }
    free(name);
    return result;
}

/* Reads the process's files while it still runs. Returns a live thread. */
static pid_t survey(struct probe *probe, pid_t pid)
{
    id_list tids = {0};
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
    return status_read(tid).seccomp_mode && probe->setup->kind->check_process;
}

static void await(struct session *session, struct process *process)
{
    process->is_awaited = true;
    session->unarmed++;
}

/* Takes over the probe. */
static int seize(struct session *session, struct probe *probe, struct failure *why)
{
    struct process *process = probe->client;
    struct tracee *tracee;
    int result = tracer_seize(session->tracer, process->info.pid, &tracee);
    session_give_probe(tracee, probe);
    if (result < 0) {
        session_abandon(tracee);
        return access_explain("/proc", process->info.pid, -result, why);
    }
    await(session, process);
    return 0;
}

static void seize_child(struct session *session, pid_t pid)
{
    struct process *process = session_add_process(session, pid);
    struct probe *probe = session_add_probe(session, process);
    struct failure why;
    pid_t tid = survey(probe, pid);
    if (seize(session, probe, &why) == 0)
        return;
    if (footprint_resident(tid).all) /* or else it has just ended */
        warnings_add(&session->warnings, "%s was not profiled: %s", process->info.name, why.cause);
    map_remove(&session->running, (uint64_t)pid, NULL);
    session->processes.count--;
    process_destroy(process);
    probe->client = NULL;
}

/* Each is seized before its own children are listed, so none is missed. */
static void seize_descendants(struct session *session)
{
    for (size_t parent = 0; parent < session->processes.count; parent++) {
        id_list children = {0};
        procfs_children(session->processes.items[parent]->info.pid, &children);
        VEC_EACH (pid, &children) {
            if (*pid == getpid() || tracer_has(*pid))
                continue;
            seize_child(session, *pid);
        }
        VEC_FREE(&children);
    }
}

static int attach(struct session *session, pid_t pid, struct failure *why)
{
    const struct options *options = session->options;
    struct probe *probe = session_add_probe(session, session_add_process(session, pid));
    pid_t tid = survey(probe, pid);
    int result = options->dry_run ? dry_run_print(probe, tid, why) : 0;
    if (result == 0)
        result = expectations_check(probe, true, why);
    if (result < 0 && options->follows_forks && !options->dry_run)
        result = 0; /* a child may have what it lacks */
    if (result < 0 || (options->dry_run && !must_stop_to_check(probe, tid))) {
        probe_destroy(probe);
        return result;
    }
    result = seize(session, probe, why);
    if (result == 0 && options->follows_forks && !options->dry_run)
        seize_descendants(session);
    VEC_EACH (tracee, &session->tracer->tracees)
        tracee_hold(*tracee);
    return result;
}

static int start_command(struct session *session, struct failure *why)
{
    return command_fork(&session->command, session->options, &session->signals,
                        &session->descriptors, why);
}

/* The child gets a probe at its exec. */
static int launch(struct session *session, struct failure *why)
{
    int result = start_command(session, why);
    if (result < 0)
        return result;
    struct tracee *tracee;
    pid_t pid = session->command.pid;
    await(session, session_add_process(session, pid));
    result = tracer_seize(session->tracer, pid, &tracee);
    if (result < 0)
        result = access_explain("/proc", pid, -result, why);
    command_proceed(&session->command, result == 0);
    return result;
}

void session_begin(struct session *session, pid_t pid)
{
    struct failure why;
    int result = session->options->launches ? launch(session, &why) : attach(session, pid, &why);
    session->deadline = session->options->launches ? NEVER : clock_now() + ATTACH_TIME;
    if (result < 0)
        session_fail(session, result, &why);
}

static void point_out_children(pid_t pid)
{
    id_list children = {0};
    procfs_children(pid, &children);
    char *list = lookup_describe(&children);
    if (children.count)
        log_info("its children are not profiled: %s; --follow-forks includes them", list);
    free(list);
    VEC_FREE(&children);
}

void session_announce(struct session *session)
{
    const struct options *options = session->options;
    const struct process_info *target = &session_target(session)->info;
    session->armed = true;
    session->armed_at = clock_now();
    session->started = clock_read(CLOCK_REALTIME);
    session->deadline = options->duration == NEVER ? NEVER : session->armed_at + options->duration;

    if (session->setup.kind->caveat)
        log_info("%s", session->setup.kind->caveat);
    else if (options->custom.allocates)
        log_warning(
            "functions that throw, longjmp or take over %d arguments need --breakpoints trap",
            CPU_REGISTER_ARGUMENTS);
    if (session->server)
        server_start(session->server);
    if (!options->follows_forks)
        point_out_children(target->pid);
    log_info("profiling %d (%s) %s%s", target->pid, target->name,
             options->duration != NEVER ? "for "
             : options->command         ? "until the command ends"
                                        : "until Ctrl-C",
             options->duration != NEVER ? units_duration(options->duration).text : "");

    if (!options->command || options->launches)
        return;
    session->result = start_command(session, &session->failure);
    if (session->result < 0)
        session_leave(session, "the command could not start");
    else
        command_proceed(&session->command, true);
}
