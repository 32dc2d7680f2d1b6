#include "probe/frees/frees.h"

void freeing_stack_set_copy(struct freeing_stack *kept, const struct frame_registers *registers,
                            const uint8_t *copy, size_t size)
{
    kept->registers = *registers;
    kept->copy_size = min_u64(size, sizeof kept->copy);
    memcpy(kept->copy, copy, kept->copy_size);
}

void freeing_stack_set_frames(struct freeing_stack *kept, struct stack_trace stack)
{
    kept->copy_size = 0;
    kept->depth = min_u64(stack.depth, COUNT_OF(kept->frames));
    kept->truncated = stack.truncated || kept->depth < stack.depth;
    if (kept->depth)
        memcpy(kept->frames, stack.frames, kept->depth * sizeof *kept->frames);
}

struct stack_trace freed_block_unwind(struct freed_block *freed, struct probe *probe)
{
    struct freeing_stack *kept = freed->stack;
    if (kept && kept->copy_size) {
        struct unwind_request request = {UNWIND_COPY, .registers = &kept->registers, kept->copy,
                                         kept->copy_size};
        freeing_stack_set_frames(kept, stack_trace_of(probe_unwind_copy(probe, &request)));
    }
    return kept && kept->depth ? (struct stack_trace){kept->frames, kept->depth, kept->truncated}
                               : freed->walk;
}

/* Returns where to put the stack that freed the block, or NULL if none is wanted. */
static struct freeing_stack *make_room_for_stack(const struct probe *probe,
                                                 struct freed_block *freed)
{
    if (!freed->stack && probe_keeps_freeing_stacks(probe) &&
        heap_growth(probe->heap) == GROWTH_FREE)
        freed->stack = xzalloc(1, sizeof *freed->stack);
    return freed->stack;
}

void frees_return_walks(struct probe *probe)
{
    FREE_HISTORY_EACH (freed, &probe->frees) {
        if (freed->walk.depth && make_room_for_stack(probe, freed))
            freeing_stack_set_frames(freed->stack, freed->walk);
        freed->walk = (struct stack_trace){0};
    }
}

struct freeing_stack *frees_end_block(struct probe *probe, uint64_t id, uint64_t order)
{
    struct placed_block block;
    if (!id || !heap_take_block(probe->heap, id, &block))
        return NULL;
    return make_room_for_stack(probe, free_history_add_block(&probe->frees, &block, order));
}

void frees_note_resize(struct probe *probe, uint64_t old_id, uint64_t order,
                       struct stack_trace stack)
{
    struct placed_block block;
    if (!old_id || !heap_find_block(probe->heap, old_id, &block))
        return;
    struct freeing_stack *kept =
        make_room_for_stack(probe, free_history_add_block(&probe->frees, &block, order));
    if (kept)
        freeing_stack_set_frames(kept, stack);
}

bool frees_are_all_reported(const struct probe *probe)
{
    return probe->group->settings.kind->has_traps || probe_keeps_freeing_stacks(probe);
}

static bool leads_to_hook(const struct probe *probe, uint64_t entry)
{
    const struct hook *hook = hooks_at(hook_table_list(probe->hooks), entry);
    return hook && hook->leads_to_hook;
}

bool frees_was_forwarded(const struct probe *probe, const struct freed_block *freed)
{
    return leads_to_hook(probe, freed->entry);
}

/* Whether another hooked function has jumped to this one, and so left no frame. */
static bool is_tail_call(const struct probe *probe, const struct free_event *event)
{
    const struct free_call *last = free_history_call_at(&probe->frees, event->sp);
    return last && last->address == event->address && last->entry != event->entry &&
           last->last_entry != event->entry && leads_to_hook(probe, last->entry);
}

/* The pointer is of a block without a sample, or of one that was freed, or of none. */
static void on_stray_call(struct probe *probe, const struct free_event *event)
{
    struct free_history *history = &probe->frees;
    trail_add(&history->strays, event->address, event->order);
    struct freed_block *freed = free_history_block_at(history, event->address);
    if (!freed)
        return;
    freed->later_frees += 1 + event->ends_watch;
    if (probe_keeps_freeing_stacks(probe) && freed->later_frees > frees_was_forwarded(probe, freed))
        free_history_suspect(history, event->address);
}

static struct freeing_stack *remember(struct probe *probe, const struct placed_block *block,
                                      const struct free_event *event)
{
    struct freed_block *freed = free_history_add_block(&probe->frees, block, event->order);
    freed->entry = event->entry;
    if (!event->walk)
        return make_room_for_stack(probe, freed);
    freed->walk = *event->walk;
    if (freed->stack)
        free(freed->stack);
    return freed->stack = NULL;
}

struct freeing_stack *frees_on_call(struct probe *probe, const struct free_event *event)
{
    struct free_call call = {event->entry, event->address, .order = event->order};
    if (event->id && (event->ends_block ? heap_take_block(probe->heap, event->id, &call.block)
                                        : heap_find_block(probe->heap, event->id, &call.block))) {
        if (event->sp)
            free_history_add_call(&probe->frees, event->sp, &call);
        return event->ends_block ? remember(probe, &call.block, event) : NULL;
    }
    if (!event->address || !event->sp)
        return NULL;
    if (is_tail_call(probe, event)) {
        struct free_call outer = *free_history_call_at(&probe->frees, event->sp);
        outer.last_entry = event->entry;
        free_history_add_call(&probe->frees, event->sp, &outer);
    } else {
        free_history_add_call(&probe->frees, event->sp, &call);
        on_stray_call(probe, event);
    }
    return NULL;
}

void frees_on_signal(struct probe *probe, const siginfo_t *signal)
{
    if ((signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS) && signal->si_code > 0)
        probe->frees.fault =
            (struct fault){(uint64_t)signal->si_addr, probe->ops->latest_id(probe),
                           signal->si_signo == SIGSEGV && signal->si_code == SEGV_MAPERR};
}

static bool has_lost_a_module(const struct probe *probe)
{
    VEC_EACH (module, address_space_modules(probe->space)) {
        const struct mapping *mapping = maps_find(probe_mappings(probe), (*module)->code.start);
        if (!mapping || !mapping->executable)
            return true;
    }
    return false;
}

void frees_before_module_update(struct probe *probe)
{
    if (probe_keeps_freeing_stacks(probe) && has_lost_a_module(probe))
        frees_before_unload(probe);
}

void frees_before_unload(struct probe *probe)
{
    if (!probe_keeps_freeing_stacks(probe))
        return;
    FREE_HISTORY_EACH (freed, &probe->frees)
        freed_block_unwind(freed, probe);
}
