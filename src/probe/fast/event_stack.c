#include "probe/fast/event_stack.h"

#include "probe/frees/frees.h"

/* One in so many copies of a freeing stack is unwound, so that the frequent ones become walks. */
#define FREES_PER_UNWIND 16

void warn_of_stall(struct probe *probe)
{
    warnings_add(probe->group->settings.warnings,
                 "the process went on without waiting for the profiler, which did not answer for "
                 "%d ms%s; those samples are under [lost]",
                 GATE_WAIT_SLICES * GATE_WAIT_SLICE_MS,
                 probe->group->settings.is_hands_off ? " or was stopped for any time" : "");
}

void withdraw_stale_walks(struct drain *drain)
{
    uint64_t unloads = address_space_unloads(drain->probe->space);
    if (unloads != drain->unloads)
        known_walks_withdraw(&drain->walks);
    drain->unloads = unloads;
}

void renew_full_walks(struct drain *drain, uint64_t oldest_unfinished)
{
    if (!drain->withdrawn_at) {
        known_walks_withdraw(&drain->walks);
        drain->withdrawn_at = drain->channel->shared->serial;
    } else if (oldest_unfinished > drain->withdrawn_at) {
        frees_return_walks(drain->probe);
        known_walks_clear(&drain->walks);
        drain->withdrawn_at = 0;
    }
}

/* Learns from the probe's last unwind. A hook that has yet to be armed may make its call nested. */
static void learn_walk(struct drain *drain, enum walk_kind kind, bool is_nested)
{
    withdraw_stale_walks(drain);
    if (heap_growth(drain->probe->heap) == GROWTH_FREE && !probe_needs_hold(drain->probe))
        known_walks_learn(&drain->walks, kind, &drain->probe->stack, is_nested);
}

static struct unwind_request request_for_copy(const struct event *event)
{
    return (struct unwind_request){UNWIND_COPY, .registers = &event->details.registers, event->copy,
                                   event->details.copy_size};
}

/* The walk may have been learned since the gate made the copy. */
const struct stack_trace *event_stack_unwind_copy(struct drain *drain, struct event *event)
{
    struct unwind_request request = request_for_copy(event);
    drain->copied++;
    event->walk = known_walks_find(&drain->walks,
                                   walks_match(drain->walks.published, WALK_WHOLE,
                                               request.registers, request.copy, request.copy_size));
    if (event->walk)
        return event->walk->is_nested ? NULL : &event->walk->stack;
    const struct stack *stack = probe_unwind_sample(drain->probe, &request);
    if (stack && stack->read_outside_copy)
        stack_ranges_ban(&drain->stacks,
                         request.registers->value[CPU_FRAME_SP] + request.copy_size);
    learn_walk(drain, WALK_WHOLE, !stack);
    drain->unwound = stack_trace_of(&drain->probe->stack);
    return stack ? &drain->unwound : NULL;
}

const struct stack_trace *event_stack_unwind_parked(struct drain *drain, pid_t tid,
                                                    const struct event *event)
{
    static const struct stack_trace LOST;
    struct pending_record pending = event->pending;
    if (tid && (pending.state & RECORD_STATE_MASK) == RECORD_PARKED) {
        const struct stack *stack = probe_unwind_sample(
            drain->probe,
            &(struct unwind_request){UNWIND_PARKED, tid, .registers = &event->details.registers});
        /* If the thread gave up waiting and ran on, its stack may have changed as we read it. */
        if (drain->channel->shared->states[pending.index] == pending.state) {
            if (stack)
                stack_ranges_learn(&drain->stacks, drain->probe, tid, stack,
                                   event->record.kind == RECORD_FREE_CALL ? 0
                                                                          : event->record.thread);
            learn_walk(drain, event->record.kind == RECORD_FREE_CALL ? WALK_INNER : WALK_WHOLE,
                       !stack);
            event_release_parked(drain, pending);
            drain->parked++;
            drain->unwound = stack_trace_of(&drain->probe->stack);
            return stack ? &drain->unwound : NULL;
        }
    }
    event_release_parked(drain, pending);
    warn_of_stall(drain->probe);
    return &LOST;
}

void event_stack_keep_freeing_copy(struct drain *drain, struct freeing_stack *kept,
                                   const struct event *event)
{
    struct unwind_request request = request_for_copy(event);
    freeing_stack_set_copy(kept, request.registers, request.copy, request.copy_size);
    if (hash_mix(++drain->unknown_frees) % FREES_PER_UNWIND)
        return;
    probe_unwind_copy(drain->probe, &request);
    learn_walk(drain, WALK_INNER, false);
}
