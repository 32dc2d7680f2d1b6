/* Unwinds the stacks of a probe's process, and removes the frames of code that we injected. */
#include "base/clock.h"
#include "probe/internal.h"

#define RESCAN_PAUSE (250 * MILLISECOND)

static bool is_ours(const struct probe *probe, struct frame frame)
{
    return frame.module && frame.module == address_space_injected(probe->space);
}

/* Whether the gate or another hooked function is on the stack, before any signal frame. */
static bool is_nested(const struct probe *probe, const struct stack *stack)
{
    for (size_t i = 0; i < stack->uninterrupted; i++) {
        if (is_ours(probe, stack->frames[i]))
            return true;
    }
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (hook->state != HOOK_ARMED || !call_spec_allocates(&hook->spec))
            continue;
        for (size_t i = 0; i < stack->uninterrupted; i++) {
            if (range_has(hook->code, stack->frames[i].address))
                return true;
        }
    }
    return false;
}

/* Removes the gate's frames, which are on the stack if a signal handler interrupted the gate. */
static void drop_our_frames(const struct probe *probe, struct stack *stack)
{
    size_t kept = stack->uninterrupted;
    for (size_t i = kept; i < stack->depth; i++) {
        if (!is_ours(probe, stack->frames[i]))
            stack->frames[kept++] = stack->frames[i];
    }
    stack->depth = kept;
}

static void unwind_stack(struct probe *probe, const struct unwind_request *request)
{
    if (!probe->unwinder)
        probe->unwinder =
            unwinder_create(probe->space, hooks_original_pc, hook_table_list(probe->hooks));
    unwinder_unwind(probe->unwinder, request, &probe->stack);
}

const struct stack *probe_unwind_sample(struct probe *probe, const struct unwind_request *request)
{
    struct stack *stack = &probe->stack;
    unwind_stack(probe, request);

    /* A program can map code without the dynamic loader, whose hook then does not tell us. */
    if (stack->has_unknown_code && clock_now() >= probe->next_rescan) {
        probe_rescan(probe);
        probe->next_rescan = clock_now() + RESCAN_PAUSE;
        unwind_stack(probe, request);
    }
    if (stack->thread_was_killed || is_nested(probe, stack))
        return NULL;
    drop_our_frames(probe, stack);
    return stack;
}

const struct stack *probe_unwind_stopped(struct probe *probe, pid_t tid)
{
    address_space_read_mappings(probe->space, tid);
    unwind_stack(probe, &(struct unwind_request){UNWIND_STOPPED, .tid = tid});
    probe->stack.uninterrupted = 0; /* the stop may have interrupted the gate, as a signal does */
    drop_our_frames(probe, &probe->stack);
    return &probe->stack;
}
