/* A figure that comes from samples, with its sampling error. */
#pragma once

#include <math.h>

/* An unbiased estimate, and the estimate of its variance, which is 0 if the value is exact. */
struct estimate {
    double value, variance;
};

/* Calls are sampled independently, so variances add. */
static inline void estimate_add(struct estimate *sum, struct estimate part)
{
    sum->value += part.value;
    sum->variance += part.variance;
}

/* Two standard errors: the true value is within this margin of the estimate in about 95% of
 * runs. */
static inline double estimate_margin(struct estimate estimate)
{
    return 2 * sqrt(fmax(estimate.variance, 0));
}
