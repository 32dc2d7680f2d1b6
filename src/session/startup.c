#include "session/startup.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "hooks/main_allocator.h"
#include "hooks/requirements.h"
#include "probe/other_run.h"
#include "procfs/access.h"
#include "procfs/access_system.h"
#include "procfs/lookup.h"
#include "procfs/status.h"
#include "procfs/task.h"
#include "ptrace/kernel.h"
#include "session/dry_run.h"

static int check_target(const struct options *options, pid_t *pid, struct failure *why)
{
    *pid = options->pid;
    int result = options->awaits_process ? lookup_await_process(options->process_name, pid, why)
                 : options->process_name ? lookup_process(options->process_name, pid, why)
                                         : 0;
    if (result < 0)
        return result;
    result = access_check("/proc", *pid, pid, why);
    if (result == 0)
        result = kernel_check(why);
    char *name = procfs_name(*pid);
    if (result == -ESRCH)
        failure_wrap(why, result, "cannot attach to %d", *pid);
    else if (result < 0)
        failure_wrap(why, result, "cannot attach to %d (%s)", *pid, name);
    free(name);
    return result;
}

static int check_launch(const struct options *options, struct failure *why)
{
    int result = access_system_check("/proc", why);
    if (result == 0)
        result = kernel_check(why);
    return result < 0 ? failure_wrap(why, result, "cannot profile %s", options->command[0]) : 0;
}

int startup_check(const struct options *options, pid_t *pid, struct failure *why)
{
    *pid = getpid(); /* a command has no pid yet for the names of the outputs */
    int result = options->launches ? check_launch(options, why) : check_target(options, pid, why);
    char *name = options->launches ? xstring(basename(options->command[0])) : procfs_name(*pid);
    VEC_EACH (output, &options->outputs) {
        if (result == 0)
            result = destination_check(*output, *pid, name, why);
    }
    free(name);
    return result;
}

/* Adds the process, and scans its modules while it still runs. `tid` becomes a live thread of it.
 */
static struct binding add_and_scan(struct process_table *processes, pid_t pid, pid_t *tid)
{
    struct process *process = process_table_add(processes, pid);
    struct probe *probe = process_table_create_probe(processes, process);
    id_list tids = {0};
    *tid = pid;
    if (procfs_threads(pid, &tids) == 0) {
        VEC_EACH (each, &tids) {
            *tid = *each;
            if (probe_scan(probe, *tid))
                break;
        }
    }
    VEC_FREE(&tids);
    return (struct binding){probe, process};
}

/* The table takes over the probe, even on failure. */
static int seize(struct process_table *processes, struct binding binding, struct failure *why)
{
    pid_t pid = binding.process->info.pid;
    struct tracee *tracee;
    int result = tracer_seize(process_table_tracer(processes), pid, &tracee);
    process_table_bind(processes, tracee, binding);
    if (result < 0) {
        process_table_abandon(processes, tracee);
        return access_explain("/proc", pid, -result, why);
    }
    process_table_set_awaited(processes, binding.process, true);
    return 0;
}

static void seize_child(struct process_table *processes, struct warnings *warnings, pid_t pid)
{
    pid_t tid;
    struct failure why;
    struct binding child = add_and_scan(processes, pid, &tid);
    if (seize(processes, child, &why) == 0)
        return;
    if (memory_usage_rss(tid).all) /* otherwise it has just ended, which needs no warning */
        warnings_add(warnings, "%s was not profiled: %s", child.process->info.name, why.cause);
    process_table_remove_last(processes);
}

/* A child that shares its parent's memory is left to the parent's tracee. */
static void seize_descendants(struct process_table *processes, struct warnings *warnings)
{
    const struct tracer *tracer = process_table_tracer(processes);
    for (size_t i = 0; i < tracer_tracee_count(tracer); i++) {
        const struct tracee *tracee = tracer_tracee_at(tracer, i);
        const struct process *parent = process_table_binding(processes, tracee).process;
        pid_t tid = tracee_live_tid(tracee);
        id_list children = {0};
        if (tid && parent && !parent->closed_at)
            procfs_children(parent->info.pid, &children);
        VEC_EACH (pid, &children) {
            if (*pid != getpid() && !tracer_is_tracing(*pid) &&
                !process_table_find(processes, *pid) && !task_shares_memory(tid, *pid))
                seize_child(processes, warnings, *pid);
        }
        VEC_FREE(&children);
    }
}

static void read_baseline(const struct options *options, struct process_table *processes,
                          struct binding binding, bool waits)
{
    if (!options->explains_growth || !binding.process)
        return;
    const char *allocator = main_allocator_of_hooks(hook_table_list(probe_hooks(binding.probe)));
    baseline_read(&binding.process->baseline, process_table_baseline_readers(processes),
                  (struct baseline_request){binding.process->info.pid, !options->skips_walk,
                                            allocator, waits});
}

static void seize_and_read_descendants(const struct options *options,
                                       struct process_table *processes, struct warnings *warnings)
{
    const struct tracer *tracer = process_table_tracer(processes);
    size_t known = tracer_tracee_count(tracer);
    seize_descendants(processes, warnings);
    for (size_t i = known; i < tracer_tracee_count(tracer); i++)
        read_baseline(options, processes,
                      process_table_binding(processes, tracer_tracee_at(tracer, i)),
                      options->asks_for_residency);
}

void startup_seize_missed_children(const struct options *options, struct process_table *processes,
                                   struct warnings *warnings)
{
    struct tracer *tracer = process_table_tracer(processes);
    size_t known = tracer_tracee_count(tracer);
    if (options->follows_forks && !options->launches)
        seize_and_read_descendants(options, processes, warnings);
    for (size_t i = known; i < tracer_tracee_count(tracer); i++)
        tracee_hold(tracer_tracee_at(tracer, i));
}

int startup_attach(const struct options *options, struct process_table *processes,
                   struct warnings *warnings, pid_t pid, struct failure *why)
{
    pid_t tid;
    struct binding target = add_and_scan(processes, pid, &tid);
    bool follows = options->follows_forks && !options->dry_run;
    int result = other_run_check(target.probe, tid, why);
    if (result == 0 && options->dry_run)
        result = dry_run_print(target.probe, why);
    /* A target with nothing to hook may have children that do. */
    if (result == 0 && !follows)
        result =
            requirements_check(probe_hooks(target.probe), probe_address_space(target.probe), why);
    /* A dry run stops the target only to read its seccomp filter. */
    bool must_stop = !options->dry_run ||
                     (options->breakpoints->makes_syscalls && status_read(tid).seccomp_mode);
    if (result < 0 || !must_stop) {
        probe_destroy(target.probe);
        return result;
    }
    /* Before the first seize, a wait of ours keeps no process waiting. */
    read_baseline(options, processes, target, true);
    result = seize(processes, target, why);
    if (result == 0 && follows)
        seize_and_read_descendants(options, processes, warnings);
    tracer_hold_all(process_table_tracer(processes));
    return result;
}

void startup_attach_after_exec(const struct options *options, struct process_table *processes,
                               struct process *process, struct tracee *tracee)
{
    struct binding binding = {process_table_create_probe(processes, process), process};
    probe_scan(binding.probe, tracee_live_tid(tracee));
    read_baseline(options, processes, binding, options->asks_for_residency);
    process_table_bind(processes, tracee, binding);
    tracee_hold(tracee);
}

int startup_seize_command(struct process_table *processes, pid_t pid, struct failure *why)
{
    process_table_set_awaited(processes, process_table_add(processes, pid), true);
    int result = tracer_seize_before_exec(process_table_tracer(processes), pid);
    return result < 0 ? access_explain("/proc", pid, -result, why) : 0;
}

void startup_print_caveats(const struct options *options)
{
    if (options->breakpoints->caveat)
        log_info("%s", options->breakpoints->caveat);
    else if (options->custom.allocates)
        log_warning(
            "functions that throw, longjmp or take over %d arguments need --breakpoints trap",
            CPU_REGISTER_ARGUMENTS);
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

void startup_print_target(const struct options *options, const struct process_info *target)
{
    if (!options->follows_forks)
        point_out_children(target->pid);
    log_info("profiling %d (%s) %s%s", target->pid, target->name,
             options->duration != NEVER ? "for "
             : options->command         ? "until the command ends"
                                        : "until Ctrl-C",
             options->duration != NEVER ? units_duration(options->duration).text : "");
}
