/* The tracer's side of gate/throttle.h: refills the token buckets and lowers automatic rates. */
#pragma once

#include "gate/throttle.h"
#include "heap/heap.h"
#include "heap/sampling.h"
#include "probe/rate_policy.h"

/* The samples a second that an automatic rate aims at, and those at which it passes its cap if the
 * policy lets it. */
#define RATE_CONTROL_SAMPLES 1000
#define RATE_CONTROL_CEILING 10000

/* All zeros until rate_control_start(). */
struct rate_control {
    struct throttle *throttle;
    uint64_t refilled; /* the time of the last refill */
};

void rate_control_start(struct rate_control *control, struct throttle *throttle,
                        const struct rate_policy *policy, uint64_t now);

/* Tells the heap of the current rates, and refills the token buckets. Returns when to call it
 * again, which is also when the samples should be collected. */
uint64_t rate_control_tick(struct rate_control *control, uint64_t now, struct heap *heap);
