/* What each stop of a process means for the run. */
#include <errno.h>
#include <sys/wait.h>

#include "probe/expectations.h"
#include "session/parts.h"

static struct process *find_running(const struct session *session, pid_t pid)
{
    struct process **process = map_find(&session->running, (uint64_t)pid);
    return process ? *process : NULL;
}

struct process *session_add_process(struct session *session, pid_t pid)
{
    struct process *process = *VEC_PUSH(&session->processes, process_create(pid, &session->live));
    *(struct process **)map_insert(&session->running, (uint64_t)pid) = process;
    return process;
}

static void serve(struct probe *probe, struct process *process)
{
    probe->client = process;
}

struct probe *session_add_probe(struct session *session, struct process *process)
{
    struct probe *probe = probe_create(&session->setup, process->heap);
    serve(probe, process);
    return probe;
}

void session_give_probe(struct tracee *tracee, struct probe *probe)
{
    probe->tracee = tracee;
    tracee->owner = probe;
}

/* It is let go as soon as it is held. */
void session_abandon(struct tracee *tracee)
{
    struct probe *probe = tracee->owner;
    if (probe && !tracee->tracer->rescuing)
        probe_poll(probe);
    if (probe)
        probe->heap = NULL;
    tracee_hold(tracee);
}

static void stop_awaiting(struct session *session, struct process *process)
{
    if (!process->is_awaited)
        return;
    process->is_awaited = false;
    if (--session->unarmed == 0 && !session_is_leaving(session))
        session_announce(session);
}

static void note_unprofiled(struct session *session, const struct process *process,
                            const struct failure *why)
{
    warnings_add(&session->warnings, "%s was not profiled: %s%s%s", process->info.name, why->cause,
                 why->remedy[0] ? ". " : "", why->remedy);
}

/* Only the process that was named with -p can fail the run. Any other runs on as it would alone. */
static void give_up_on(struct session *session, struct probe *probe, int result,
                       const struct failure *why)
{
    struct process *process = probe->client;
    if (!session->armed && process == session_target(session) && !session->options->launches) {
        session_fail(session, result, why);
        return;
    }
    note_unprofiled(session, process, why);
    session_abandon(probe->tracee);
    process_close(process);
    stop_awaiting(session, process);
}

static void arm(struct session *session, struct probe *probe)
{
    struct process *process = probe->client;
    struct failure why;
    int result = probe_arm(probe, &why);
    if (result < 0 && result != -ESRCH && result != -EAGAIN) {
        give_up_on(session, probe, result, &why);
        return;
    }
    pid_t tid = tracee_live_tid(probe->tracee);
    tracee_release(probe->tracee);
    if (result < 0)
        return;
    if (!process->first_footprint.known)
        process->cgroup =
            monitor_find_cgroup(&session->monitor, tid, process == session_target(session));
    process_on_armed(process, probe);
    if (!session->options->custom.allocates && expectations_check(probe, true, &why) < 0)
        note_unprofiled(session, process, &why);
    stop_awaiting(session, process);
}

static void end_dry_run(struct session *session, struct probe *probe)
{
    struct failure why;
    int result = probe->setup->kind->check_process(probe, &why);
    if (result < 0)
        session_fail(session, result, &why);
    session_leave(session, "it was a dry run");
}

static void on_held(struct session *session, struct tracee *tracee)
{
    struct probe *probe = tracee->owner;
    struct failure why;
    bool stays = probe && !session_is_leaving(session);
    if (stays && probe->heap) {
        (session->options->dry_run ? end_dry_run : arm)(session, probe);
        return;
    }
    if (probe && probe_disarm(probe, &why) < 0) {
        log_failure(&why);
    } else if (stays && probe->is_inherited && probe->client) {
        probe_adopt(probe, ((struct process *)probe->client)->heap);
        arm(session, probe);
        return;
    }
    tracee_detach(tracee);
}

static bool follows(const struct session *session)
{
    return session->options->follows_forks && !session_is_leaving(session);
}

static void on_fork(struct session *session, struct probe *parent, struct tracee *child)
{
    struct probe *probe = probe_fork(parent);
    session_give_probe(child, probe);
    if (follows(session) && parent->heap)
        serve(probe, session_add_process(session, child->pid));
}

/* A child that only borrowed its parent's memory becomes a process of its own here. */
static void on_exec(struct session *session, const struct stop *stop)
{
    struct process *process = find_running(session, stop->child->pid);
    if (stop->child->pid == stop->tracee->pid)
        session_abandon(stop->tracee); /* children that still share it are let go */
    if (session_is_leaving(session) || (process ? process->ended_at != 0 : !follows(session)))
        return;
    if (process)
        process_on_exec(process);
    else
        process = session_add_process(session, stop->child->pid);
    session_give_probe(stop->child, session_add_probe(session, process));
}

static void on_end(struct session *session, const struct stop *stop)
{
    struct process *process = find_running(session, stop->pid);
    if (process) {
        bool killed = WIFSIGNALED(stop->status) && WTERMSIG(stop->status) == SIGKILL;
        process->info.ending = (struct process_ending){
            true, stop->status, killed && cgroup_claim_oom_kill(process->cgroup)};
        map_remove(&session->running, (uint64_t)stop->pid, NULL);
        process_close(process);
    }
    struct process_ending ending =
        process ? process->info.ending : (struct process_ending){true, stop->status, false};
    if (stop->pid == session->command.pid) {
        command_ended(&session->command, stop->status);
        session_leave(session, "the command %s", process_ending_text(ending).text);
    } else if (process && process == session_target(session)) {
        session->target_killed = WIFSIGNALED(stop->status);
        session_leave(session, "the process %s", process_ending_text(ending).text);
    }
    if (process)
        stop_awaiting(session, process);
}

static void on_signal(struct probe *probe, const struct stop *stop)
{
    int signal = stop->signal.si_signo;
    if (probe && probe->setup->kind->on_signal(probe, stop->thread, &stop->signal))
        signal = 0;
    thread_resume(stop->thread, signal);
}

static void on_thread_exit(struct probe *probe, const struct stop *stop)
{
    if (probe)
        probe->setup->kind->on_thread_exit(probe, stop->thread);
    if (probe && probe->heap)
        process_on_thread_exit(probe->client, probe, stop->thread, stop->status);
    thread_resume(stop->thread, 0);
}

static void on_gone(struct session *session, struct tracee *tracee)
{
    struct probe *probe = tracee->owner;
    if (probe)
        probe_poll(probe);
    tracee_destroy(tracee);
    if (!session->tracer->rescuing)
        probe_destroy(probe);
}

void session_answer(struct session *session, const struct stop *stop)
{
    switch (stop->kind) {
    case STOP_ANSWERED:
        break;
    case STOP_SIGNAL:
        on_signal(stop->tracee->owner, stop);
        break;
    case STOP_THREAD_EXIT:
        on_thread_exit(stop->tracee->owner, stop);
        break;
    case STOP_FORK:
        if (stop->tracee->owner)
            on_fork(session, stop->tracee->owner, stop->child);
        thread_resume(stop->thread, 0);
        break;
    case STOP_EXEC:
        on_exec(session, stop);
        break;
    case STOP_HELD:
        on_held(session, stop->tracee);
        break;
    case STOP_GONE:
        on_gone(session, stop->tracee);
        break;
    case STOP_END:
        on_end(session, stop);
        break;
    }
}
