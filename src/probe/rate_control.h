/* The tracer's side of gate/throttle.h: refills the token buckets and lowers automatic rates. */
#pragma once

#include "base/clock.h"
#include "gate/throttle.h"
#include "heap/heap.h"
#include "heap/sampling.h"
#include "probe/rate_policy.h"

/* The samples a second that an automatic rate aims at, and those at which it passes its cap if the
 * policy lets it. */
#define RATE_CONTROL_SAMPLES 1000
#define RATE_CONTROL_CEILING 10000

/* How long it takes to earn one sample at that aim. */
#define RATE_CONTROL_TOKEN_TIME (SECOND / RATE_CONTROL_SAMPLES)

/* A cap that may not be passed is relaxed once the samples are this far ahead of that ceiling. */
#define RATE_CONTROL_FLOOD 131072

/* What keeps the live samples few, whatever the caps: see probe/sampling.c. */
struct live_limits {
    size_t table_room;  /* how many the gate's table is sure to hold, or 0 if there is none */
    size_t memory_room; /* how many there were when memory ran short, or 0 */
    size_t next_check;  /* memory is measured again when there are so many */
};

/* Initialize it to all zeros. */
struct rate_control {
    struct throttle *throttle;
    uint64_t refilled; /* the time of the last refill */
    struct sampling_rate relaxed_cap;
    uint64_t samples; /* of the heap, at the last refill */
    uint64_t excess;  /* how far they are ahead of RATE_CONTROL_CEILING */
    struct live_limits live;
};

void rate_control_start(struct rate_control *control, struct throttle *throttle,
                        const struct rate_policy *policy, uint64_t now);

/* Sets automatic rates that have just been started, as far as their caps allow. */
void rate_control_start_at(struct rate_control *control, struct sampling_rate first,
                           struct heap *heap);

/* Raises the caps to the policy's relaxed ones. */
void rate_control_relax(struct rate_control *control);

/* Tells the heap of the current rates, and refills the token buckets. Returns when to call it
 * again, which is also when the samples should be collected. */
uint64_t rate_control_tick(struct rate_control *control, uint64_t now, struct heap *heap);
