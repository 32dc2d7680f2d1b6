#include "output/largest.h"

size_t profile_largest_samples(const struct profile *profile, const struct profile_sample **largest,
                               size_t most)
{
    size_t count = 0, type = profile->default_type;
    VEC_EACH (sample, &profile->samples) {
        int64_t value = sample->values[type].value;
        if (value <= 0 || sample->is_suppressed ||
            (count == most && value <= largest[most - 1]->values[type].value))
            continue;
        size_t at = count < most ? count++ : most - 1;
        for (; at > 0 && largest[at - 1]->values[type].value < value; at--)
            largest[at] = largest[at - 1];
        largest[at] = sample;
    }
    return count;
}
