/* Finds the stack of an event, and keeps the walks that the gate knows up to date. */
#pragma once

#include "probe/fast/event.h"

/* Each of the next three gives the event's frames, or NULL for a nested call: see
 * probe_unwind_sample(). They last until the next unwind. All but event_stack_unwind_copy()
 * release a parked thread. */
const struct stack_trace *event_stack_unwind_copy(struct drain *drain, struct event *event);
const struct stack_trace *event_stack_unwind_parked(struct drain *drain, pid_t tid,
                                                    const struct event *event);

static inline const struct stack_trace *event_stack(struct drain *drain, pid_t tid,
                                                    struct event *event)
{
    if (!event->walk && !event->copy)
        return event_stack_unwind_parked(drain, tid, event);
    event_release_parked(drain, event->pending);
    if (!event->walk)
        return event_stack_unwind_copy(drain, event);
    drain->known++;
    return event->walk->is_nested ? NULL : &event->walk->stack;
}

/* Most copies of a freeing stack are only kept, to be unwound if a crash needs them. */
void event_stack_keep_freeing_copy(struct drain *drain, struct freeing_stack *kept,
                                   const struct event *event);

/* Warns that threads did not wait for their stacks to be read. */
void warn_of_stall(struct probe *probe);

/* A walk may go through code that has been unloaded since. */
void withdraw_stale_walks(struct drain *drain);

/* Makes room for new walks, once no record can have the number of an old one. */
void renew_full_walks(struct drain *drain, uint64_t oldest_unfinished);
