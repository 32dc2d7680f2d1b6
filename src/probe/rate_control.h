/* The tracer's side of gate/throttle.h: refills the token bucket and lowers an automatic rate,
 * aiming at about RATE_CONTROL_SAMPLES samples a second. */
#pragma once

#include "gate/throttle.h"
#include "heap/sampling.h"
#include "output/sampling_info.h"

#define RATE_CONTROL_SAMPLES 1000
#define THROTTLE_TOKENS 512
#define THROTTLE_BURST_TOKENS 256

/* All zeros until rate_control_start(). */
struct rate_control {
    struct throttle *throttle;
    uint64_t refilled, ticked; /* the times of the last refill and the last tick */
};

/* `rate` may be RATE_AUTO. */
void rate_control_start(struct rate_control *control, struct throttle *throttle, uint64_t rate,
                        uint64_t now);

/* Refills the token bucket, and records the current rate in `used`. Returns when to call it again,
 * which is also when the samples should be collected. */
uint64_t rate_control_tick(struct rate_control *control, uint64_t now, struct rate_history *used);
