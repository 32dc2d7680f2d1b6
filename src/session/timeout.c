#include "session/timeout.h"

#include <unistd.h>

#include "launch/process_tree.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "session/threads/paused_threads.h"

/* A traced process whose parent has ended no longer descends from the command. */
static void list_tree(struct process_tree *tree, const struct process_table *processes)
{
    const struct tracer *tracer = process_table_tracer(processes);
    for (size_t i = 0; i < tracer_tracee_count(tracer); i++) {
        const struct tracee *tracee = tracer_tracee_at(tracer, i);
        if (tracee_live_tid(tracee))
            process_tree_add(tree, tracee_pid(tracee));
    }
    process_tree_complete(tree);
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
    if (is_traced)
        return;
    process_update_names(process);
    struct failure why;
    if (paused_threads_read(pid, modules, &process->last_threads.list, warnings, &why) < 0)
        warnings_add(warnings, "the stacks of %d (%s) could not be read: %s", pid,
                     process->info.name, why.cause);
}

void timeout_end_tree(pid_t command, struct process_table *processes, struct module_store *modules,
                      struct warnings *warnings)
{
    struct process_tree tree = process_tree_begin(command);
    list_tree(&tree, processes);
    VEC_EACH (member, &tree.members) {
        if (tree_member_exists(*member))
            mark_and_read(member->pid, processes, modules, warnings);
    }
    pid_t spared = process_tree_kill(&tree);
    if (spared)
        warnings_add(warnings, "%d runs on after the timeout, since it belongs to another user",
                     spared);
    process_tree_release(&tree);
}
