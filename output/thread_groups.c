#include "output/thread_groups.h"

#include "base/map.h"

enum urgency {
    URGENCY_NONE,
    URGENCY_WAITS_FOR_MUTEX,
    URGENCY_OWNER_GONE,
    URGENCY_DEADLOCKED,
};

static enum urgency urgency_of(const struct profile_thread *thread)
{
    const struct thread_info *info = &thread->info;
    return info->is_deadlocked               ? URGENCY_DEADLOCKED
           : info->owner_place == OWNER_GONE ? URGENCY_OWNER_GONE
           : info->awaited_mutex             ? URGENCY_WAITS_FOR_MUTEX
                                             : URGENCY_NONE;
}

static int compare_threads(const void *left, const void *right)
{
    const struct profile_thread *const *a = left, *const *b = right;
    int order = compare_u64(urgency_of(*b), urgency_of(*a));
    return order ? order : compare_u64((uint64_t)(*a)->info.tid, (uint64_t)(*b)->info.tid);
}

/* Each group is sorted already. */
static int compare_groups(const void *left, const void *right)
{
    const thread_list *a = left, *b = right;
    if (urgency_of(a->items[0]) == urgency_of(b->items[0]) && a->count != b->count)
        return compare_u64(b->count, a->count);
    return compare_threads(a->items, b->items);
}

thread_lists thread_groups_find(const struct profile_process *process, pid_t except)
{
    thread_lists groups = {0};
    struct intern stacks = {0};
    VEC_EACH (thread, &process->threads) {
        if (except && thread->info.tid == except)
            continue;
        const struct profile_stack *stack = &thread->stack;
        size_t index = intern_add(&stacks, stack->depth ? (const void *)stack->locations : "",
                                  stack->depth * sizeof *stack->locations);
        while (groups.count <= index)
            VEC_PUSH(&groups, {0});
        VEC_PUSH(&groups.items[index], thread);
    }
    intern_clear(&stacks);
    VEC_EACH (group, &groups)
        qsort(group->items, group->count, sizeof(const struct profile_thread *), compare_threads);
    if (groups.count)
        qsort(groups.items, groups.count, sizeof *groups.items, compare_groups);
    return groups;
}

thread_lists thread_cycles_find(const struct profile_process *process)
{
    thread_lists cycles = {0};
    struct map unvisited = MAP_OF(const struct profile_thread *);
    VEC_EACH (thread, &process->threads) {
        if (thread->info.is_deadlocked && thread->info.tid > 0)
            *(const struct profile_thread **)map_insert(&unvisited, (uint64_t)thread->info.tid) =
                thread;
    }
    VEC_EACH (first, &process->threads) {
        thread_list cycle = {0};
        const struct profile_thread *thread;
        for (pid_t tid = first->info.tid;
             tid > 0 && map_remove(&unvisited, (uint64_t)tid, (void *)&thread);
             tid = thread->info.mutex_owner)
            VEC_PUSH(&cycle, thread);
        if (cycle.count)
            VEC_PUSH(&cycles, cycle);
    }
    map_clear(&unvisited);
    return cycles;
}

bool thread_cycle_times_out(const thread_list *cycle)
{
    VEC_EACH (thread, cycle) {
        if ((*thread)->info.has_timeout)
            return true;
    }
    return false;
}

thread_list thread_endless_waiters_find(const struct profile_process *process)
{
    thread_list waiters = {0};
    thread_lists cycles = thread_cycles_find(process);
    VEC_EACH (cycle, &cycles) {
        if (thread_cycle_times_out(cycle))
            continue;
        VEC_EACH (thread, cycle)
            VEC_PUSH(&waiters, *thread);
    }
    thread_lists_release(&cycles);
    VEC_EACH (thread, &process->threads) {
        if (thread->info.owner_place == OWNER_GONE && !thread->info.has_timeout)
            VEC_PUSH(&waiters, thread);
    }
    return waiters;
}

void thread_lists_release(thread_lists *lists)
{
    VEC_EACH (list, lists)
        free((void *)list->items);
    VEC_FREE(lists);
}

const struct profile_thread *profile_find_thread(const struct profile_process *process, pid_t tid)
{
    VEC_EACH (thread, &process->threads) {
        if (thread->info.tid == tid)
            return thread;
    }
    return NULL;
}
