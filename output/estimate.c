/* The bounds are the gamma intervals of Fay and Feuer for a weighted sum of Poisson counts. They
 * are applied to the part of an estimate that stands for calls that were not sampled. */
#include "output/estimate.h"

#define STANDARD_ERRORS 2

/* The standard errors beyond which so many figures together lie as seldom as one does beyond
 * STANDARD_ERRORS: Bonferroni's correction. Newton's method finds them. */
static double standard_errors_among(size_t figures)
{
    double z = STANDARD_ERRORS;
    for (int step = 0; figures > 1 && step < 4; step++) {
        double tail = erfc(z * M_SQRT1_2), slope = M_2_SQRTPI * M_SQRT1_2 * exp(-z * z / 2);
        z += log(tail * (double)figures / erfc(STANDARD_ERRORS * M_SQRT1_2)) * tail / slope;
    }
    return z;
}

double estimate_widening(size_t figures)
{
    return standard_errors_among(figures) / STANDARD_ERRORS;
}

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

double estimate_low(struct estimate estimate, size_t figures)
{
    double unseen = estimate.value - estimate.seen;
    double z = standard_errors_among(figures);
    return fmax(estimate.seen, 0) + gamma_quantile(unseen, estimate.variance, -z);
}

double estimate_high(struct estimate estimate, double heaviest)
{
    double unseen = fmax(estimate.value - estimate.seen, 0) + heaviest;
    double variance = fmax(estimate.variance, 0) + heaviest * heaviest;
    return estimate.seen + gamma_quantile(unseen, variance, STANDARD_ERRORS);
}

void amount_add(struct amount *sum, struct amount part)
{
    sum->value += part.value;
    sum->low += part.low;
    sum->high += part.high;
    sum->if_tiny += part.if_tiny;
    sum->floor += part.floor;
    estimate_add(&sum->basis, part.basis);
    *sum = amount_with_caveats(*sum, part);
}

struct amount amount_with_caveats(struct amount amount, struct amount other)
{
    amount.is_lossy |= other.is_lossy;
    amount.is_incomplete |= other.is_incomplete;
    amount.is_likely |= other.is_likely;
    amount.is_unproven |= other.is_unproven;
    return amount;
}

struct amount amount_with_value(struct amount amount, double value)
{
    amount.value = value;
    amount.low = fmin(amount.low, value);
    amount.high = fmax(amount.high, value);
    return amount;
}

struct amount amount_among(struct amount amount, size_t figures, size_t figures_before)
{
    double widening = estimate_low(amount.basis, figures_before) -
                      estimate_low(amount.basis, figures * figures_before);
    amount.low = fmin(amount.low, fmax(amount.low - widening, amount.floor));
    return amount;
}

struct amount amount_at_most(struct amount amount, double ceiling)
{
    amount.high = fmin(amount.high, fmax(ceiling, amount.value));
    return amount;
}
