#include "session/stops.h"

#include <errno.h>

#include "hooks/main_allocator.h"
#include "hooks/requirements.h"
#include "procfs/access_loss.h"
#include "procfs/privileges.h"
#include "procfs/process.h"
#include "session/crash.h"
#include "session/hands_off.h"
#include "session/heaps/closing.h"
#include "session/startup.h"

static void warn_unprofiled(const struct stop_context *context, const struct process *process,
                            const struct failure *why)
{
    warnings_add(context->warnings, "%s was not profiled%s: %s%s%s", process->info.name,
                 process->info.was_profiled ? " to its end" : "", why->cause,
                 why->remedy[0] ? ". " : "", why->remedy);
}

static void give_up_on(const struct stop_context *context, struct tracee *tracee,
                       struct process *process, const struct failure *why)
{
    warn_unprofiled(context, process, why);
    heap_note_unseen_calls(process->heap);
    process_table_abandon(context->processes, tracee);
    process_close(process);
    process_table_set_awaited(context->processes, process, false);
}

/* With --alloc, no hook tells the allocator. */
static const char *find_allocator(const struct options *options, const struct probe *probe)
{
    if (options->skips_walk)
        return NULL;
    return options->custom.allocates
               ? main_allocator_of_modules(address_space_modules(probe_address_space(probe)))
               : main_allocator_of_hooks(hook_table_list(probe_hooks(probe)));
}

static void on_armed(const struct stop_context *context, struct binding binding, pid_t tid)
{
    struct failure why;
    if (!binding.process->first_usage.known)
        process_table_find_cgroup(context->processes, binding.process, tid);
    process_on_armed(binding.process, binding.probe, tid);
    process_table_add_point(context->processes, binding.process);
    binding.process->allocator = find_allocator(context->options, binding.probe);
    if (!context->options->custom.allocates && !probe_awaits_symbols(binding.probe) &&
        requirements_check(probe_hooks(binding.probe), probe_address_space(binding.probe), &why) <
            0)
        warn_unprofiled(context, binding.process, &why);
    process_table_set_awaited(context->processes, binding.process, false);
}

static int arm(const struct stop_context *context, struct tracee *tracee, struct binding binding,
               struct failure *why)
{
    int result = probe_arm(binding.probe, why);
    if (result == -EINPROGRESS)
        return 0;
    if (result == -EAGAIN) {
        tracee_hold_later(tracee);
        return 0;
    }
    if (result == 0 || result == -ESRCH) { /* after -ESRCH, the process's end is reported */
        pid_t tid = tracee_live_tid(tracee);
        baseline_on_armed(&binding.process->baseline,
                          address_space_mappings(probe_address_space(binding.probe)));
        tracee_release(tracee);
        if (result == 0)
            on_armed(context, binding, tid);
        return 0;
    }
    if (context->phase == PHASE_STARTING && !context->options->launches &&
        binding.process == process_table_target(context->processes))
        return result;
    give_up_on(context, tracee, binding.process, why);
    return 0;
}

/* The usual cause is that the process was forked after we had lost access to its parent. */
static void warn_unrestored(const struct stop_context *context, struct tracee *tracee,
                            struct binding binding, struct failure *why)
{
    struct failure loss;
    if (access_loss_check(tracee_live_tid(tracee), &loss) == -EPERM)
        *why = loss;
    if (binding.process && !binding.process->closed_at && !binding.process->info.was_profiled) {
        warn_unprofiled(context, binding.process, why);
        heap_note_unseen_calls(binding.process->heap);
        process_close(binding.process);
    }
    /* Children get no pid, so that any number of one program share a warning. */
    pid_t pid = tracee_pid(tracee);
    char *name = procfs_name(pid);
    char *whose = pid == process_table_target(context->processes)->info.pid
                      ? xformat("%d (%s)", pid, name)
                      : xformat("a process named %s", name);
    warnings_add(context->warnings, "the code of %s could not be restored, so %s: %s", whose,
                 probe_needs_tracer(binding.probe)
                     ? "it stays traced"
                     : "it keeps our jumps, disarmed, until the next run on it removes them",
                 why->cause);
    free(whose);
    free(name);
}

/* The sampled blocks are listed once the process runs again, since its gate is disarmed. */
static void detach(const struct stop_context *context, struct tracee *tracee,
                   struct binding binding)
{
    pid_t tid = tracee_live_tid(tracee);
    tracee_detach(tracee);
    if (context->phase == PHASE_DETACHING && context->has_profiled && binding.process &&
        !binding.process->closed_at && tracee_pid(tracee) == binding.process->info.pid)
        closing_prepare(context->options, binding.process, binding.probe, tid);
}

static void on_disarm_failure(const struct stop_context *context, struct tracee *tracee,
                              struct binding binding, struct failure *why)
{
    if (context->phase == PHASE_RESCUING)
        log_failure(why);
    else
        warn_unrestored(context, tracee, binding, why);
    if (probe_needs_tracer(binding.probe))
        tracee_release(tracee);
    else
        detach(context, tracee, binding);
}

static void forget_exit_check(const struct stop_context *context, const struct tracee *tracee)
{
    if (context->phase != PHASE_RESCUING)
        exit_checks_forget(context->exit_checks, tracee);
}

/* The reading mostly ends while the child is being armed. Only an exact figure is worth a wait. */
static void read_inherited_pages(const struct stop_context *context, struct process *child)
{
    if (context->options->explains_growth)
        baseline_read(&child->baseline, process_table_baseline_readers(context->processes),
                      (struct baseline_request){child->info.pid,
                                                .waits = context->options->asks_for_residency});
}

/* A forked child first gets its parent's breakpoints taken out, unless it can use them itself. */
static int on_held(const struct stop_context *context, struct tracee *tracee, struct failure *why)
{
    struct binding binding = process_table_binding(context->processes, tracee);
    bool stays = binding.process && !phase_is_ending(context->phase);
    if (stays && probe_is_active(binding.probe))
        return arm(context, tracee, binding, why);

    forget_exit_check(context, tracee);
    bool is_followed_child = stays && probe_state(binding.probe) == PROBE_INHERITED;
    bool keeps_code = is_followed_child && probe_can_keep_breakpoints(binding.probe);
    int result = binding.probe && !keeps_code ? probe_disarm(binding.probe, why) : 0;
    if (result == -EAGAIN) {
        tracee_hold_later(tracee);
    } else if (result < 0) {
        on_disarm_failure(context, tracee, binding, why);
    } else if (is_followed_child) {
        read_inherited_pages(context, binding.process);
        probe_give_to_child(binding.probe, binding.process->heap, binding.process->mappings);
        return arm(context, tracee, binding, why);
    } else {
        detach(context, tracee, binding);
    }
    return 0;
}

static void on_access_lost(const struct stop_context *context, const struct stop *stop)
{
    struct binding binding = process_table_binding(context->processes, stop->tracee);
    struct failure why;
    if (binding_is_active(binding) && !phase_is_ending(context->phase) &&
        access_loss_check(thread_tid(stop->thread), &why) == -EPERM)
        give_up_on(context, stop->tracee, binding.process, &why);
    thread_resume(stop->thread, 0);
}

static bool follows_children(const struct stop_context *context)
{
    return context->options->follows_forks && !phase_is_ending(context->phase);
}

/* Returns NULL if there is no memory for it. The doubt then falls on `parent`, or if that is NULL,
 * on the target. */
static struct process *add_child(const struct stop_context *context, const struct process *parent,
                                 pid_t pid)
{
    if (!process_table_is_full(context->processes))
        return process_table_add(context->processes, pid);
    heap_note_unseen_calls((parent ? parent : process_table_target(context->processes))->heap);
    warnings_add(context->warnings,
                 "memory was nearly used up, so later children were not profiled. Raise the "
                 "memory limit, or run the profiler outside it");
    return NULL;
}

static void on_fork(const struct stop_context *context, const struct stop *stop)
{
    struct process_table *processes = context->processes;
    struct binding parent = process_table_binding(processes, stop->tracee);
    if (parent.probe && !process_table_binding(processes, stop->child).probe) {
        struct binding child = {.probe = probe_fork(parent.probe)};
        if (follows_children(context) && binding_is_active(parent))
            child.process = add_child(context, parent.process, tracee_pid(stop->child));
        if (child.process)
            child.process->heap_start = HEAP_WAS_INHERITED;
        process_table_bind(processes, stop->child, child);
    }
    thread_resume(stop->thread, 0);
}

static void warn_of_privileges(const struct stop_context *context, pid_t pid)
{
    char *name = procfs_name(pid);
    warnings_add(
        context->warnings,
        "%s runs without its set-uid, set-gid or file privileges, because it is traced. Give "
        "the profiler CAP_SYS_PTRACE, or do not follow children",
        name);
    free(name);
}

/* The exec may have come long before the end of profiling, even if it is reported after that. */
static void on_late_exec(const struct stop_context *context, struct process *process,
                         struct tracee *tracee)
{
    bool is_open = process && !process->closed_at && context->phase != PHASE_RESCUING;
    if (is_open)
        process_on_exec(process);
    if (is_open && context->has_profiled)
        hands_off_on_exec(process, context->warnings);
    if (is_open && !phase_is_ending(context->phase))
        startup_attach_after_exec(context->options, context->processes, process, tracee);
    else
        tracee_detach(tracee);
}

/* A child that has so far shared its parent's memory, as after vfork, is added to the table here.
 */
static void on_exec(const struct stop_context *context, const struct stop *stop)
{
    struct process_table *processes = context->processes;
    pid_t pid = tracee_pid(stop->child);
    struct process *process = process_table_find(processes, pid);
    /* Any children that still share the old address space are let go. */
    if (pid == tracee_pid(stop->tracee)) {
        forget_exit_check(context, stop->tracee);
        process_table_abandon(processes, stop->tracee);
    }
    if (context->phase != PHASE_RESCUING && tracee_thread_count(stop->child) &&
        privileges_were_withheld(pid))
        warn_of_privileges(context, pid);
    if (context->options->is_hands_off) {
        on_late_exec(context, process, stop->child);
        return;
    }
    if (phase_is_ending(context->phase) ||
        (process ? process->closed_at != 0 : !follows_children(context)))
        return;
    if (process)
        process_on_exec(process);
    else
        process = add_child(context, process_table_binding(processes, stop->tracee).process, pid);
    if (!process)
        return;
    process->heap_start = HEAP_WAS_EMPTY;
    process->baseline.is_empty = true;
    process_table_bind(processes, stop->child,
                       (struct binding){process_table_create_probe(processes, process), process});
}

static void on_signal(const struct stop_context *context, const struct stop *stop)
{
    struct binding binding = process_table_binding(context->processes, stop->tracee);
    bool is_ours = binding.probe && probe_on_signal(binding.probe, stop->thread, &stop->signal);
    if (binding_is_active(binding) && !is_ours)
        crash_on_signal(binding.process, binding.probe, stop->thread);
    thread_resume(stop->thread, is_ours ? 0 : stop->signal.si_signo);
}

static void on_thread_exit(const struct stop_context *context, const struct stop *stop)
{
    struct binding binding = process_table_binding(context->processes, stop->tracee);
    bool is_kept = false;
    if (binding.probe)
        probe_on_thread_exit(binding.probe, stop->thread);
    if (binding_is_active(binding)) {
        crash_on_thread_exit(binding.process, binding.probe, stop);
        /* The last thread's exit is the last chance to see the process's memory. */
        bool is_last = !tracee_live_tid(stop->tracee);
        if (is_last) {
            process_measure_at_exit(binding.process, binding.probe, thread_tid(stop->thread));
            process_table_add_point(context->processes, binding.process);
        }
        is_kept = exit_checks_on_thread_exit(context->exit_checks, binding, stop);
        if (is_last)
            probe_release_files(binding.probe);
    }
    if (!is_kept)
        thread_resume(stop->thread, 0);
}

/* A process that ends before we could seize it reports no end. This stops waiting for it, and fails
 * the attach if it was the target. */
static int on_gone(const struct stop_context *context, struct tracee *tracee, struct failure *why)
{
    struct process *process = process_table_binding(context->processes, tracee).process;
    forget_exit_check(context, tracee);
    process_table_remove_tracee(context->processes, tracee);
    if (!process || !process->is_awaited || phase_is_ending(context->phase) || process->users)
        return 0;
    process_close(process);
    process_table_set_awaited(context->processes, process, false);
    return process == process_table_target(context->processes)
               ? fail(why, ESRCH, "it ended during the attach")
               : 0;
}

int stops_handle(const struct stop_context *context, const struct stop *stop, struct failure *why)
{
    switch (stop->kind) {
    case STOP_HELD:
        return on_held(context, stop->tracee, why);
    case STOP_SIGNAL:
        on_signal(context, stop);
        break;
    case STOP_ACCESS_LOST:
        on_access_lost(context, stop);
        break;
    case STOP_THREAD_EXIT:
        on_thread_exit(context, stop);
        break;
    case STOP_FORK:
        on_fork(context, stop);
        break;
    case STOP_NEW_THREAD:
        thread_resume(stop->thread, 0);
        break;
    case STOP_EXEC:
        on_exec(context, stop);
        break;
    case STOP_GONE:
        return on_gone(context, stop->tracee, why);
    case STOP_HANDLED:
    case STOP_END:
        break;
    }
    return 0;
}
