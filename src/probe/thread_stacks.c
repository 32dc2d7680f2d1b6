#include "probe/thread_stacks.h"

#include "base/clock.h"

/* Reading the mappings may take one part in this many of the time, counted over that period. */
#define TIME_SHARE 50
#define TIME_PERIOD (2 * SECOND)

/* The kernel leaves at least this much room for the main thread's stack to grow. */
#define MAIN_STACK_ROOM (UINT64_C(128) << 20)

/* The stack ends at the thread pointer, and has a guard below it. Without one, its mapping may have
 * been merged with the one before, and the range is empty. */
static struct range library_stack(const struct maps *maps, uint64_t thread_pointer)
{
    const struct mapping *mapping = maps_find(maps, thread_pointer);
    if (!mapping || mapping == maps->mappings.items || mapping[-1].readable ||
        mapping[-1].range.end != mapping->range.start)
        return (struct range){0};
    return (struct range){mapping->range.start, thread_pointer};
}

static struct range main_stack(const struct maps *maps)
{
    uint64_t below = 0;
    VEC_EACH (mapping, &maps->mappings) {
        uint64_t top = mapping->range.end;
        if (strcmp(mapping->path, "[stack]") == 0)
            return (struct range){max_u64(below, top - min_u64(top, MAIN_STACK_ROOM)), top};
        below = top;
    }
    return (struct range){0};
}

static int by_end(const void *left, const void *right)
{
    const struct thread_stack *a = left, *b = right;
    return (a->range.end > b->range.end) - (a->range.end < b->range.end);
}

/* Of the stacks in one mapping, only the lowest has a known start. Threads that share a thread
 * pointer cannot be told apart. */
static void drop_overlaps(struct thread_stacks *stacks)
{
    size_t kept = 0;
    VEC_EACH (stack, &stacks->known) {
        struct thread_stack *last = kept ? &stacks->known.items[kept - 1] : NULL;
        if (!last || last->range.end <= stack->range.start)
            stacks->known.items[kept++] = *stack;
        else if (last->range.end == stack->range.end)
            last->tid = 0;
    }
    stacks->known.count = kept;
}

static void list_stacks(struct thread_stacks *stacks, const struct tracee *tracee,
                        const struct maps *maps, pid_t exiting)
{
    for (size_t i = 0; i < tracee_thread_count(tracee); i++) {
        const struct thread *thread = tracee_thread_at(tracee, i);
        pid_t tid = thread_tid(thread);
        if (thread_pid(thread) != tracee_pid(tracee) ||
            (thread_is_exiting(thread) && tid != exiting))
            continue;
        struct range range = tid == tracee_pid(tracee)
                                 ? main_stack(maps)
                                 : library_stack(maps, thread_pointer(thread));
        if (range.end)
            VEC_PUSH(&stacks->known, {range, tid});
    }
    if (stacks->known.count)
        qsort(stacks->known.items, stacks->known.count, sizeof *stacks->known.items, by_end);
    drop_overlaps(stacks);
}

void thread_stacks_refresh(struct thread_stacks *stacks, const struct tracee *tracee, pid_t exiting)
{
    if (stacks->generation == tracee_generation(tracee))
        return;
    uint64_t start = clock_now();
    if (start + TIME_PERIOD < stacks->paid_until)
        return;
    struct maps maps = {0};
    pid_t tid = tracee_live_tid(tracee);
    stacks->generation = tracee_generation(tracee);
    stacks->known.count = 0;
    if (memory_handle_read_maps(tracee_memory(tracee), tid ? tid : exiting, &maps) == 0)
        list_stacks(stacks, tracee, &maps, exiting);
    maps_release(&maps);
    stacks->paid_until = max_u64(stacks->paid_until, start) + TIME_SHARE * (clock_now() - start);
}

static int compare_with_stack(const void *address, const void *item)
{
    uint64_t sp = *(const uint64_t *)address;
    const struct thread_stack *stack = item;
    return (sp >= stack->range.end) - (sp < stack->range.start);
}

pid_t thread_stacks_find(const struct thread_stacks *stacks, uint64_t sp)
{
    const struct thread_stack *stack = stacks->known.count
                                           ? bsearch(&sp, stacks->known.items, stacks->known.count,
                                                     sizeof *stack, compare_with_stack)
                                           : NULL;
    return stack ? stack->tid : 0;
}

void thread_stacks_release(struct thread_stacks *stacks)
{
    VEC_FREE(&stacks->known);
}
