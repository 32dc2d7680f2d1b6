/* Our side of a throttle: steers an automatic rate to about RATE_CONTROL_SAMPLES a second. */
#pragma once

#include "gate/throttle.h"
#include "heap/sampling.h"
#include "output/sampling_info.h"

#define RATE_CONTROL_SAMPLES 1000

/* All zeros has not started. */
struct rate_control {
    struct throttle *throttle;
    uint64_t refilled, ticked; /* when */
};

/* `rate` may be RATE_AUTO. */
void rate_control_start(struct rate_control *control, struct throttle *throttle, uint64_t rate,
                        uint64_t now);

/* Refills the bucket, and adds the rate that holds now to `used`. Returns when to call it again,
 * which is also when the samples should be collected. */
uint64_t rate_control_tick(struct rate_control *control, uint64_t now, struct rate_history *used);
