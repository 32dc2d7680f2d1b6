/* The comparison with a baseline in JSON. */
#pragma once

#include <jansson.h>

#include "output/profile.h"

/* The change since the baseline, or null if there is none. */
json_t *json_comparison(const struct profile *profile);

/* The terms of a budget of --fail-growth, or null for one of --fail-above. */
json_t *json_growth_terms(const struct profile_verdict *verdict);
