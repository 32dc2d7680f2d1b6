/* Unwinds a sampled call, and decides whether its sample counts. */
#include "base/clock.h"
#include "probe/unwinding.h"

/* Generated code stays unknown, so its scans are spaced. The pause for each mapping is about 100
 * times what it takes to scan it. */
#define RESCAN_PAUSE (250 * MILLISECOND)
#define RESCAN_PAUSE_PER_MAPPING (MILLISECOND / 20)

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

const struct stack *probe_unwind_sample(struct probe *probe, const struct unwind_request *request)
{
    struct stack *stack = &probe->stack;
    unwinding_run(probe, request);

    /* A program can map code without the dynamic loader, whose hook then does not tell us. */
    if (stack->has_unknown_code && clock_now() >= probe->next_rescan) {
        probe_rescan(probe);
        probe->next_rescan =
            clock_now() +
            max_u64(RESCAN_PAUSE, RESCAN_PAUSE_PER_MAPPING * probe_mappings(probe)->mappings.count);
        unwinding_run(probe, request);
    }
    if (stack->thread_was_killed || is_nested(probe, stack))
        return NULL;
    unwinding_drop_our_frames(probe, stack, stack->uninterrupted);
    return stack;
}
