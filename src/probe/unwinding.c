/* Unwinds the stacks of a probe's process, and removes the frames of code that we injected. */
#include "base/clock.h"
#include "probe/internal.h"

#define RESCAN_PAUSE (250 * MILLISECOND)

static bool is_armed_allocator(const struct hook *hook)
{
    return hook->state == HOOK_ARMED && call_spec_allocates(&hook->spec);
}

/* The smallest range that holds the code of all hooked allocation functions. */
static struct range span_of_allocators(const hook_list *hooks)
{
    struct range span = {UINT64_MAX, 0};
    VEC_EACH (hook, hooks) {
        if (is_armed_allocator(hook)) {
            span.start = min_u64(span.start, hook->code.start);
            span.end = max_u64(span.end, hook->code.end);
        }
    }
    return span;
}

static bool is_in_allocator(const hook_list *hooks, uint64_t address)
{
    VEC_EACH (hook, hooks) {
        if (is_armed_allocator(hook) && range_has(hook->code, address))
            return true;
    }
    return false;
}

/* Whether the gate or another hooked function is on the stack, before any signal frame. This runs
 * for every sample, and the span spares most frames a search of the hooks. */
static bool is_nested(const struct probe *probe, const struct stack *stack)
{
    const struct module *injected = address_space_injected(probe->space);
    const hook_list *hooks = hook_table_list(probe->hooks);
    struct range span = span_of_allocators(hooks);
    for (size_t i = 0; i < stack->uninterrupted; i++) {
        struct frame frame = stack->frames[i];
        if ((injected && frame.module == injected) ||
            (range_has(span, frame.address) && is_in_allocator(hooks, frame.address)))
            return true;
    }
    return false;
}

/* Removes the gate's frames, from frame `first` on. They are on the stack if a signal or a stop
 * interrupted the gate, or a function that the gate called. */
static void drop_our_frames(const struct probe *probe, struct stack *stack, size_t first)
{
    const struct module *injected = address_space_injected(probe->space);
    size_t kept = first, uninterrupted = stack->uninterrupted, restored = stack->restored;
    for (size_t i = first; i < stack->depth; i++) {
        if (injected && stack->frames[i].module == injected) {
            stack->uninterrupted -= i < uninterrupted;
            stack->restored -= i < restored;
            continue;
        }
        if (i < restored)
            stack->registers[kept] = stack->registers[i];
        stack->sp[kept] = stack->sp[i];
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
    drop_our_frames(probe, stack, stack->uninterrupted);
    return stack;
}

const struct stack *probe_unwind_copy(struct probe *probe, const struct unwind_request *request)
{
    unwind_stack(probe, request);
    drop_our_frames(probe, &probe->stack, 0);
    return &probe->stack;
}

void probe_read_mappings(struct probe *probe, pid_t tid)
{
    address_space_read_mappings(probe->space, tid);
}

const struct stack *probe_unwind_thread(struct probe *probe, const struct unwind_request *request)
{
    address_space_use_thread(probe->space, request->tid);
    unwind_stack(probe, request);
    drop_our_frames(probe, &probe->stack, 0);
    return &probe->stack;
}

const struct stack *probe_unwind_stopped(struct probe *probe, pid_t tid)
{
    return probe_unwind_thread(probe, &(struct unwind_request){UNWIND_STOPPED, .tid = tid});
}
