/* Derives a run's rate policy from its options. */
#pragma once

#include "cli/options.h"
#include "probe/rate_policy.h"

struct rate_policy rate_choose_policy(const struct options *options);
