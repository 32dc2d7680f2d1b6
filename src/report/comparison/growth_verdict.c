#include "report/comparison/growth_verdict.h"

#include <inttypes.h>

#include "output/describe.h"
#include "output/describe_comparison.h"
#include "report/comparison/change.h"

/* A baseline that errs does so for every run that is judged against it. So its bounds are widened
 * as if so many runs shared their risk, from 2 standard errors to 3.3. */
#define RUNS_PER_BASELINE 50

/* The limit is to be so many standard errors of one run's total. A verdict takes 3.9 of them, and
 * the rest is 4.3 or 2.9 standard errors of the change. */
#define ERRORS_IN_LIMIT 10
#define FEWEST_ERRORS_IN_LIMIT 8

/* The variance of a total is at most the total times the rate. */
uint64_t growth_verdict_rate(double total, double limit, bool is_relaxed)
{
    double error = limit / (is_relaxed ? FEWEST_ERRORS_IN_LIMIT : ERRORS_IN_LIMIT);
    double rate = error * error / fmax(total + 2 * limit, 1);
    return (uint64_t)fmin(fmax(rate, 1), 0x1p62);
}

/* --rate is in bytes, so only 1 bounds a count. */
char *growth_verdict_remedy(const struct sample_type *type, struct amount before, double limit)
{
    /* A baseline that is as fine as the limit asks for may still be too near to it. */
    double aim = fmin(limit, 2 * amount_error(before));
    uint64_t rate =
        sample_type_is_in_bytes(type) ? growth_verdict_rate(before.high, aim, false) : 1;
    rate = UINT64_C(1) << (63 - __builtin_clzll(rate));
    return xformat("record it again with -r %" PRIu64 "%s", rate >= 1024 ? rate / 1024 : rate,
                   rate >= 1024 ? "K" : "");
}

struct profile_verdict growth_verdict_measure(const struct profile *profile, size_t type,
                                              struct growth_terms terms, double size,
                                              size_t figures)
{
    const struct type_change *total = profile_change(profile, type);
    struct amount before = total->before;
    double widening = total->errors_add ? 1 : estimate_widening(RUNS_PER_BASELINE);
    before.high += before.if_tiny; /* a verdict assumes nothing */
    before.high = before.value + widening * (before.high - before.value);
    before.low = fmax(before.value - widening * (before.value - before.low), 0);
    struct change_rules rules = {total->errors_add, figures,
                                 terms.is_percentage ? terms.percent / 100 : 0};
    struct amount found = change_between(before, total->after, rules);
    found.low -= total->uncertain;
    terms.before = before.value;
    return (struct profile_verdict){
        .type = type,
        .limit = terms.is_percentage ? floor(before.value * terms.percent / 100) : size,
        .process = ALL_PROCESSES,
        .found = found,
        .doubted = ALL_PROCESSES,
        .doubted_high = total->after.high,
        .growth = terms,
    };
}

static void doubt_baseline(struct profile_verdict *verdict, string_id why)
{
    verdict->doubt = DOUBT_STATED;
    verdict->stated_doubt = why;
}

static void doubt_precision(struct profile *profile, struct profile_verdict *verdict,
                            struct amount before)
{
    const struct sample_type *type = profile_type(profile, verdict->type);
    char *remedy = growth_verdict_remedy(type, before, verdict->limit);
    char *text = xformat("the baseline (%s) is too coarse to tell: %s",
                         describe_bounds(type, before).text, remedy);
    doubt_baseline(verdict, profile_add_string(profile, text));
    free(text);
    free(remedy);
}

/* Why the limit lies between the bounds. */
static void doubt_bounds(struct profile *profile, struct profile_verdict *verdict)
{
    const struct type_change *total = profile_change(profile, verdict->type);
    bool is_walked = profile_type_is_walked(profile, verdict->type);
    bool is_wider = amount_error(total->before) > amount_error(total->after);
    const char *reason = NULL;
    if (total->gap)
        doubt_baseline(verdict, total->gap);
    else if (is_walked)
        reason = is_wider ? "the baseline's check for leaks did not settle: record it with --pause"
                          : "the check for leaks did not settle";
    else if (profile_type(profile, verdict->type)->kind == SAMPLE_PEAK && total->errors_add &&
             sampling_coarsest_rate(&profile->sampling, SAMPLE_PEAK) == 1)
        reason = "within the bounds of the two peaks, which are wide for several processes or "
                 "with suppressed stacks";
    else if (is_wider)
        doubt_precision(profile, verdict, total->before);
    else
        verdict->doubt = DOUBT_BOUNDS;
    if (reason)
        doubt_baseline(verdict, profile_add_string(profile, reason));
}

void growth_verdict_doubt(struct profile *profile, struct profile_verdict *verdict)
{
    if (profile->comparison->mismatch)
        doubt_baseline(verdict, profile->comparison->mismatch);
    else if (verdict->found.high > verdict->limit)
        doubt_bounds(profile, verdict);
}
