#include "session/threads/creations.h"

#include "base/intern.h"

/* Of all the processes together. Any further stack counts as [too many stacks]. */
#define MAX_STACKS 10000

struct process_creations {
    bool has_counted_older;
    struct thread_creators creators;
    struct map indexes; /* of its stacks, from 1, by the address of their frames plus `truncated` */
};

struct creations {
    const struct process_table *processes;
    struct intern frames;
    struct map by_process; /* by its address */
};

struct creations *creations_create(const struct process_table *processes)
{
    struct creations creations = {processes, .by_process = MAP_OF(struct process_creations)};
    return xcopy(&creations, sizeof creations);
}

static void release(struct process_creations *of_process)
{
    VEC_FREE(&of_process->creators.stacks);
    map_clear(&of_process->indexes);
}

void creations_destroy(struct creations *creations)
{
    if (!creations)
        return;
    MAP_EACH (slot, &creations->by_process)
        release(map_value_at(&creations->by_process, slot));
    map_clear(&creations->by_process);
    intern_clear(&creations->frames);
    free(creations);
}

static struct process_creations *creations_of(struct creations *creations,
                                              const struct process *process)
{
    struct process_creations *found = map_insert(&creations->by_process, (uintptr_t)process);
    found->indexes.value_size = sizeof(size_t);
    return found;
}

static void count_older(struct process_creations *of_process, const struct tracee *tracee)
{
    if (of_process->has_counted_older)
        return;
    of_process->has_counted_older = true;
    for (size_t i = 0; i < tracee_thread_count(tracee); i++) {
        const struct thread *thread = tracee_thread_at(tracee, i);
        of_process->creators.older += thread_pid(thread) == tracee_pid(tracee) &&
                                      thread_tid(thread) != thread_pid(thread) &&
                                      !thread_creator(thread);
    }
}

/* The result borrows frames that never move. */
static struct stack_trace keep_stack(struct creations *creations, struct stack_trace stack)
{
    static const struct frame TOO_MANY = {NULL, FRAME_TOO_MANY};
    size_t size = stack.depth * sizeof *stack.frames, number;
    if (!intern_find(&creations->frames, stack.frames, size, &number)) {
        if (creations->frames.entries.count == MAX_STACKS)
            return (struct stack_trace){&TOO_MANY, .depth = 1};
        number = intern_add(&creations->frames, stack.frames, size);
    }
    stack.frames = creations->frames.entries.items[number].bytes;
    return stack;
}

static void count_new_thread(struct creations *creations, struct binding binding, pid_t creator)
{
    struct process_creations *of_process = creations_of(creations, binding.process);
    struct unwind_request request = {UNWIND_STOPPED, creator, .most_restored = 1};
    struct stack_trace stack =
        keep_stack(creations, stack_trace_of(probe_unwind_thread(binding.probe, &request)));
    size_t *number = map_insert(&of_process->indexes, (uintptr_t)stack.frames + stack.truncated);
    if (!*number) {
        VEC_PUSH(&of_process->creators.stacks, {.stack = stack});
        *number = of_process->creators.stacks.count;
    }
    of_process->creators.stacks.items[*number - 1].threads++;
}

void creations_forget(struct creations *creations, const struct process *process)
{
    struct process_creations forgotten;
    if (map_remove(&creations->by_process, (uintptr_t)process, &forgotten))
        release(&forgotten);
}

void creations_on_stop(struct creations *creations, const struct stop *stop)
{
    if (stop->kind != STOP_HELD && stop->kind != STOP_NEW_THREAD && stop->kind != STOP_EXEC)
        return;
    struct binding binding = process_table_binding(creations->processes, stop->tracee);
    if (!binding.process)
        return;
    if (stop->kind == STOP_HELD)
        count_older(creations_of(creations, binding.process), stop->tracee);
    else if (stop->kind == STOP_NEW_THREAD && binding_is_active(binding))
        count_new_thread(creations, binding, thread_tid(stop->thread));
    else if (stop->kind == STOP_EXEC && tracee_pid(stop->child) == binding.process->info.pid)
        creations_forget(creations, binding.process);
}

void creations_record(const struct creations *creations, struct recording *recording)
{
    recording->lists_creators = true;
    for (size_t i = 0; i < process_table_count(creations->processes); i++) {
        struct process *process = process_table_at(creations->processes, i);
        const struct process_creations *found =
            map_find(&creations->by_process, (uintptr_t)process);
        if (!found)
            continue;
        struct recorded_process *recorded =
            VEC_PUSH(&recording->processes, process_record_identity(process));
        recorded->creators.older = found->creators.older;
        VEC_EACH (creator, &found->creators.stacks)
            VEC_PUSH(&recorded->creators.stacks, *creator);
    }
}
