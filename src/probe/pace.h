/* Our side of a throttle: steers an automatic rate to about PACE_SAMPLES a second. */
#pragma once

#include "gate/throttle.h"
#include "heap/sampling.h"

#define PACE_SAMPLES 1000

/* All zeros has not started. */
struct pace {
    struct throttle *throttle;
    uint64_t refilled, ticked; /* when */
};

/* `rate` may be RATE_AUTO. */
void pace_start(struct pace *pace, struct throttle *throttle, uint64_t rate, uint64_t now);

/* Refills the bucket, and adds the rate that holds now to `used`. Returns when to call it again,
 * which is also when the samples should be collected. */
uint64_t pace_tick(struct pace *pace, uint64_t now, struct rates *used);
