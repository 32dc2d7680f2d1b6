/* The bounds are the gamma intervals of Fay and Feuer for a weighted sum of Poisson counts. They
 * are applied to the part of an estimate that stands for calls that were not sampled. */
#include "output/estimate.h"

#define STANDARD_ERRORS 2
#define STANDARD_ERRORS_OF_TWO 2.28 /* leaves half as much beyond it */

/* The quantile that matches `z` standard errors of a normal distribution, in the approximation of
 * Wilson and Hilferty. */
static double gamma_quantile(double mean, double variance, double z)
{
    if (mean <= 0 || variance <= 0)
        return fmax(mean, 0);
    double spread = variance / (9 * mean * mean);
    double root = fmax(1 - spread + z * sqrt(spread), 0);
    return mean * root * root * root;
}

double estimate_low(struct estimate estimate, bool is_higher_of_two)
{
    double unseen = estimate.value - estimate.seen;
    double z = is_higher_of_two ? STANDARD_ERRORS_OF_TWO : STANDARD_ERRORS;
    return fmax(estimate.seen, 0) + gamma_quantile(unseen, estimate.variance, -z);
}

double estimate_high(struct estimate estimate, double heaviest)
{
    double unseen = fmax(estimate.value - estimate.seen, 0) + heaviest;
    double variance = fmax(estimate.variance, 0) + heaviest * heaviest;
    return estimate.seen + gamma_quantile(unseen, variance, STANDARD_ERRORS);
}

struct amount amount_with_value(struct amount amount, double value)
{
    amount.value = value;
    amount.low = fmin(amount.low, value);
    amount.high = fmax(amount.high, value);
    return amount;
}

struct amount amount_at_most(struct amount amount, double ceiling)
{
    amount.high = fmin(amount.high, fmax(ceiling, amount.value));
    return amount;
}
