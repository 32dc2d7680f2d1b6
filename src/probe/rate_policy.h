/* How the probes of a run choose their sampling rates. */
#pragma once

#include "output/sampling_info.h"

#define NO_RATE_CAP ((struct sampling_rate){UINT64_MAX, UINT64_MAX})
#define EXACT_RATE ((struct sampling_rate){1, 1})

struct rate_policy {
    uint64_t rate; /* or RATE_AUTO, to which alone the rest applies */
    struct sampling_rate cap;
    bool may_pass_cap; /* if keeping to it would cost too much: see rate_control.h */
    struct sampling_rate thinning_cap;
    /* What those two caps become under a flood of samples, or with many live ones. */
    struct sampling_rate relaxed_cap, relaxed_thinning_cap;
    bool rations_bursts; /* see bursts.h */
};
