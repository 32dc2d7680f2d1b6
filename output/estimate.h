/* A figure that comes from samples, and the bounds that follow from them. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* A sum of weighted samples. */
struct estimate {
    double value;    /* unbiased */
    double variance; /* estimated; 0 if every one of the samples was certain to be taken */
    double seen;     /* the part of the value that is the sampled calls themselves */
};

/* Calls are sampled independently, so variances add. */
static inline void estimate_add(struct estimate *sum, struct estimate part)
{
    sum->value += part.value;
    sum->variance += part.variance;
    sum->seen += part.seen;
}

static inline struct estimate estimate_negated(struct estimate estimate)
{
    return (struct estimate){-estimate.value, -estimate.variance, -estimate.seen};
}

/* The truth is beyond each of these bounds in at most about 2.3% of runs. The lower one comes from
 * the samples alone. The upper one has room for calls that got no sample: `heaviest` is the most
 * that one more sample could have weighed, or 0 if no call can have been missed. The lower
 * bounds of so many `figures` share that risk between them. */
double estimate_low(struct estimate estimate, size_t figures);
double estimate_high(struct estimate estimate, double heaviest);

/* By what factor an error grows when so many figures share the risk of one. */
double estimate_widening(size_t figures);

/* What the samples say of the most bytes that were live at one time. */
struct peak {
    struct estimate found;   /* the higher of two estimates: see heap/gauge.h */
    struct estimate highest; /* the highest that the sum of samples ever was, from which the upper
                                bound comes */
    double seen;             /* the most that the sampled blocks themselves held */
    double by_order; /* how much of these may come from the order in which processes were read */
};

/* A figure as reports give it: low <= value <= high. */
struct amount {
    double value, low, high;
    double if_tiny;        /* of a count: what `high` gains if the missed blocks were of one byte */
    bool is_lossy;         /* some of its calls or blocks are under [lost] */
    bool is_incomplete;    /* calls may be missing that the bounds have no room for */
    bool is_likely;        /* of leaks: they were found while the process ran on */
    bool is_unproven;      /* it is from a file that kept no errors, so the bounds are inferred */
    double floor;          /* what `low` would be with no risk at all */
    struct estimate basis; /* of the rest of `low` */
};

static inline bool amount_is_sampled(struct amount amount)
{
    return amount.high > amount.low;
}

static inline bool amount_is_exact(struct amount amount)
{
    return !amount_is_sampled(amount) && !amount.is_lossy && !amount.is_incomplete &&
           !amount.is_unproven;
}

/* The distance to the farther bound. */
static inline double amount_error(struct amount amount)
{
    return fmax(amount.high - amount.value, amount.value - amount.low);
}

/* Adds the values and the bounds. */
void amount_add(struct amount *sum, struct amount part);

/* Gives the amount the caveats of another too, such as `is_lossy`. */
struct amount amount_with_caveats(struct amount amount, struct amount other);

/* Gives the amount another value, and widens the bounds if they do not hold that. */
struct amount amount_with_value(struct amount amount, double value);

/* Lowers the lower bound, so that the truth is under any of so many such bounds as seldom as it is
 * under one alone. `figures_before` is what estimate_low() was given for it. */
struct amount amount_among(struct amount amount, size_t figures, size_t figures_before);

/* Lowers the upper bound to a ceiling that is known by other means, but not below the value. */
struct amount amount_at_most(struct amount amount, double ceiling);
