/* Sentences on how finely a run sampled, and so on what it could have missed. The caller frees
 * them. */
#pragma once

#include "output/profile.h"

char *precision_describe_rates(const struct sampling_info *sampling);

/* How small a leak could have been missed, and how long a run would see one. NULL if none could. */
char *precision_describe_blind_spot(const struct profile *profile);
