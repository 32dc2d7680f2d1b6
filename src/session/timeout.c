#include "session/timeout.h"

#include <unistd.h>

#include "launch/process_tree.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "session/thread_stacks.h"

/* A traced process whose parent has ended no longer descends from the command. */
static id_list list_tree(pid_t command, const struct process_table *processes)
{
    const struct tracer *tracer = process_table_tracer(processes);
    id_list tree = {0};
    VEC_PUSH(&tree, command);
    for (size_t i = 0; i < tracer_tracee_count(tracer); i++) {
        const struct tracee *tracee = tracer_tracee_at(tracer, i);
        if (tracee_pid(tracee) != command && tracee_live_tid(tracee))
            VEC_PUSH(&tree, tracee_pid(tracee));
    }
    process_tree_complete(&tree);
    return tree;
}

static void mark_and_read(pid_t pid, struct process_table *processes, struct module_store *modules,
                          struct warnings *warnings)
{
    struct process *process = process_table_find(processes, pid);
    bool is_traced = status_read(procfs_live_thread(pid)).tracer == getpid();
    if (!process && is_traced) /* it has yet to leave a fork or a vfork */
        return;
    process = process ? process : process_table_add(processes, pid);
    process->info.ending.by_timeout = true;
    struct failure why;
    if (!is_traced &&
        thread_stacks_read(pid, modules, &process->last_threads.list, warnings, &why) < 0)
        warnings_add(warnings, "the stacks of %d (%s) could not be read: %s", pid,
                     process->info.name, why.cause);
}

void timeout_end_tree(pid_t command, struct process_table *processes, struct module_store *modules,
                      struct warnings *warnings)
{
    id_list tree = list_tree(command, processes);
    VEC_EACH (pid, &tree)
        mark_and_read(*pid, processes, modules, warnings);
    pid_t spared = process_tree_kill(&tree);
    if (spared)
        warnings_add(warnings, "%d runs on after the timeout, since it belongs to another user",
                     spared);
    VEC_FREE(&tree);
}
