#include "output/thread_dump.h"

#include <inttypes.h>

#include "base/map.h"
#include "output/describe.h"

#define TIDS_PER_LINE 10

static void put_thread(struct buffer *out, const struct thread_info *thread)
{
    buffer_printf(out, "%d", thread->tid);
    if (thread->name[0])
        buffer_printf(out, " (%s)", thread->name);
}

static void put_awaited_mutex(struct buffer *out, const struct profile_process *process,
                              const struct thread_info *thread)
{
    const struct profile_thread *owner = thread->owner_place == OWNER_LISTED
                                             ? profile_find_thread(process, thread->mutex_owner)
                                             : NULL;
    buffer_printf(out, "%sfor mutex 0x%" PRIx64 ", held by ",
                  thread->has_timeout ? "with a timeout " : "", thread->awaited_mutex);
    if (owner && owner->info.tid == thread->tid)
        buffer_printf(out, "itself");
    else if (owner)
        put_thread(out, &owner->info);
    else
        buffer_printf(out, "%d, which %s", thread->mutex_owner,
                      thread->owner_place == OWNER_GONE ? "has exited or was left behind by a fork"
                                                        : "is not among these threads");
}

char *describe_thread_state(const struct profile_process *process, const struct thread_info *thread)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s", run_state_name(thread->state));
    if (thread->syscall[0])
        buffer_printf(&text, " in %s", thread->syscall);
    if (thread->awaited_mutex) {
        buffer_printf(&text, ", waiting ");
        put_awaited_mutex(&text, process, thread);
    }
    return buffer_finish(&text);
}

static void put_cycle(struct buffer *out, const struct profile_process *process,
                      const thread_list *cycle)
{
    buffer_printf(out, "Deadlock%s: thread ",
                  thread_cycle_times_out(cycle) ? " until a timeout" : "");
    put_thread(out, &cycle->items[0]->info);
    VEC_EACH (thread, cycle) {
        buffer_printf(out, "%s waits ", thread == cycle->items ? "" : ", which");
        put_awaited_mutex(out, process, &(*thread)->info);
    }
    buffer_printf(out, ".\n");
}

static size_t put_abandoned_mutexes(struct buffer *out, const struct profile_process *process)
{
    struct map seen = MAP_OF(bool);
    VEC_EACH (thread, &process->threads) {
        const struct thread_info *info = &thread->info;
        if (info->owner_place != OWNER_GONE || !info->awaited_mutex ||
            map_find(&seen, info->awaited_mutex))
            continue;
        map_insert(&seen, info->awaited_mutex);
        buffer_printf(out, "Abandoned mutex: thread ");
        put_thread(out, info);
        buffer_printf(out, " waits ");
        put_awaited_mutex(out, process, info);
        buffer_printf(out, ".\n");
    }
    size_t count = seen.count;
    map_clear(&seen);
    return count;
}

size_t thread_dump_put_deadlocks(struct buffer *out, const struct profile_process *process)
{
    thread_lists cycles = thread_cycles_find(process);
    size_t count = cycles.count;
    VEC_EACH (cycle, &cycles)
        put_cycle(out, process, cycle);
    thread_lists_release(&cycles);
    return count + put_abandoned_mutexes(out, process);
}

void thread_dump_put_members(struct buffer *out, const struct profile_process *process,
                             const thread_list *group)
{
    struct intern endings = {0};
    thread_lists entries = {0};
    VEC_EACH (thread, group) {
        const struct thread_info *info = &(*thread)->info;
        char *state = describe_thread_state(process, info);
        char *ending =
            info->name[0] ? xformat(" (%s): %s", info->name, state) : xformat(": %s", state);
        size_t index = intern_add(&endings, ending, strlen(ending) + 1);
        while (entries.count <= index)
            VEC_PUSH(&entries, {0});
        VEC_PUSH(&entries.items[index], *thread);
        free(ending);
        free(state);
    }
    for (size_t index = 0; index < entries.count; index++) {
        const thread_list *entry = &entries.items[index];
        for (size_t i = 0; i < entry->count; i++)
            buffer_printf(out, "%s%d",
                          i == 0              ? "  "
                          : i % TIDS_PER_LINE ? ", "
                                              : ",\n  ",
                          entry->items[i]->info.tid);
        buffer_printf(out, "%s\n", (const char *)endings.entries.items[index].bytes);
    }
    thread_lists_release(&entries);
    intern_clear(&endings);
}

static void put_group(struct buffer *out, const struct profile *profile,
                      const struct profile_process *process, const thread_list *group)
{
    const struct profile_stack *stack = &group->items[0]->stack;
    buffer_printf(out, "\n%zu thread%s:\n", group->count, group->count == 1 ? "" : "s");
    thread_dump_put_members(out, process, group);
    describe_stack(out, profile, stack, SIZE_MAX);
}

void thread_dump_put(struct buffer *out, const struct profile *profile,
                     const struct profile_process *process, pid_t except)
{
    size_t start = out->count;
    buffer_printf(out, "\n");
    if (!thread_dump_put_deadlocks(out, process))
        out->count = start;
    thread_lists groups = thread_groups_find(process, except);
    VEC_EACH (group, &groups)
        put_group(out, profile, process, group);
    thread_lists_release(&groups);
}

void thread_dump_put_report(struct buffer *out, const struct profile *profile)
{
    const char *separator = "";
    VEC_EACH (process, &profile->processes) {
        const struct process_info *info = &process->info;
        size_t count = process->threads.count;
        if (!count)
            continue;
        char *command = describe_command(info);
        buffer_printf(out, "%s%s: %zu thread%s", separator, command, count, count == 1 ? "" : "s");
        free(command);
        if (info->ending.known)
            buffer_printf(out, "; it %s", process_ending_text(info->ending).text);
        if (info->crashed_thread)
            buffer_printf(out, ", in thread %d", info->crashed_thread);
        buffer_printf(out, "\n");
        const struct profile_thread *crashed = profile_find_thread(process, info->crashed_thread);
        if (crashed)
            put_group(out, profile, process, &(thread_list){&crashed, 1, 1});
        thread_dump_put(out, profile, process, info->crashed_thread);
        separator = "\n";
    }
    VEC_EACH (warning, &profile->run.warnings)
        buffer_printf(out, "%swarning: %s\n", warning == profile->run.warnings.items ? "\n" : "",
                      *warning);
}
