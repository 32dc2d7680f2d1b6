#include "report/budgets.h"

#include <errno.h>
#include <string.h>

#include "base/units.h"
#include "output/describe_comparison.h"
#include "report/comparison/growth_verdict.h"
#include "report/figures.h"

#define MOST_PERCENT 1000000

/* Parses the TYPE of "TYPE=VALUE", and finds the VALUE. */
static int parse_type(const char *text, const char *examples, struct budget *budget,
                      const char **value, struct failure *why)
{
    size_t length = strcspn(text, "=");
    *value = text + length + (text[length] != 0);
    if (!text[length])
        return remedy(why, fail(why, EINVAL, "'%.200s' is not TYPE=VALUE", text),
                      "Write it like %s.", examples);
    char *name = xformat("%.*s", (int)length, text);
    int result = sample_type_parse(name, &budget->type, why);
    free(name);
    return result;
}

int budgets_add(struct budgets *budgets, const char *text, struct failure *why)
{
    struct budget budget = {0};
    const char *value;
    int result = parse_type(text, "inuse_space=10M or peak_space=1G", &budget, &value, why);
    if (result == 0)
        result = units_parse_size(value, &budget.limit, why);
    if (result == 0)
        VEC_PUSH(&budgets->all, budget);
    return result;
}

static int parse_percentage(const char *text, double *percent, struct failure *why)
{
    const char *number = units_skip_blanks(text);
    char *end;
    *percent = strtod(number, &end);
    const char *sign = units_skip_blanks(end);
    if (end > number && end == number + strspn(number, "+.0123456789") && *sign == '%' &&
        !*units_skip_blanks(sign + 1) && *percent <= MOST_PERCENT)
        return 0;
    return remedy(why, fail(why, EINVAL, "'%.200s' is not a percentage of growth", text),
                  "Give one from 0%% to %d%%, such as 5%% or 2.5%%.", MOST_PERCENT);
}

int growth_budgets_add(struct budgets *budgets, const char *text, struct failure *why)
{
    struct budget budget = {.growth = {.is_set = true, .is_percentage = strchr(text, '%')}};
    const char *value;
    int result = parse_type(text, "inuse_space=5% or peak_space=10M", &budget, &value, why);
    if (result == 0)
        result = budget.growth.is_percentage ? parse_percentage(value, &budget.growth.percent, why)
                                             : units_parse_size(value, &budget.limit, why);
    if (result == 0)
        VEC_PUSH(&budgets->all, budget);
    return result;
}

bool budgets_limit_growth(const struct budgets *budgets)
{
    VEC_EACH (budget, &budgets->all) {
        if (budget->growth.is_set)
            return true;
    }
    return false;
}

/* Whether --older-than let none of the process's blocks count, and they could be over the limit. */
static bool is_too_young(const struct profile *profile, const struct profile_process *process,
                         struct budget budget)
{
    return SAMPLE_TYPES[budget.type].kind == SAMPLE_LIVE &&
           (process->sampling.is_too_young || profile->run.older_than > profile->run.duration) &&
           figures_of_any_age(profile, profile_find_type(profile, budget.type), process) >
               (double)budget.limit;
}

static enum doubt doubt_of_walk(const struct profile *profile, struct budget budget, int process,
                                struct amount found)
{
    if (found.is_incomplete)
        return DOUBT_UNREAD;
    if (found.high > (double)budget.limit)
        return DOUBT_UNSETTLED;
    bool has_run_on = profile->run.launched && !profile->processes.items[process].info.ending.known;
    return has_run_on ? DOUBT_UNFINISHED : DOUBT_NONE;
}

static enum doubt doubt_of(const struct profile *profile, struct budget budget, int process,
                           struct amount found)
{
    size_t type = profile_find_type(profile, budget.type);
    if (profile_type_is_walked(profile, type))
        return doubt_of_walk(profile, budget, process, found);
    bool may_be_over = found.high > (double)budget.limit;
    /* What is amiss in one process is held against that process, not against all together. */
    if (process == ALL_PROCESSES)
        return !may_be_over                                           ? DOUBT_NONE
               : figures_have_suppressed_peak(profile, type, process) ? DOUBT_SUPPRESSED_PEAK
                                                                      : DOUBT_ORDER;
    const struct profile_process *judged = &profile->processes.items[process];
    if (judged->sampling.has_unseen_frees[SAMPLE_TYPES[budget.type].kind])
        return DOUBT_UNSEEN_FREES;
    if (found.is_incomplete)
        return DOUBT_UNSEEN_CALLS;
    if (profile->run.launched && !judged->info.ending.known)
        return DOUBT_UNFINISHED;
    if (found.is_lossy)
        return DOUBT_LOSSES;
    if (is_too_young(profile, judged, budget))
        return DOUBT_TOO_YOUNG;
    if (!may_be_over)
        return DOUBT_NONE;
    return figures_have_suppressed_peak(profile, type, process) ? DOUBT_SUPPRESSED_PEAK
                                                                : DOUBT_BOUNDS;
}

/* A budget applies to each process separately. One on the peak also applies to their combined
 * peak. */
static int first_figure(const struct profile *profile, struct budget budget)
{
    return budget.type == PEAK_SPACE && profile->processes.count > 1 ? ALL_PROCESSES : 0;
}

static struct amount figure_of(const struct profile *profile, struct budget budget, int process)
{
    return figures_get(profile, profile_find_type(profile, budget.type), process);
}

static size_t count_estimates(const struct profile *profile, struct budget budget, int process)
{
    const struct highest_figure *highest =
        process == ALL_PROCESSES ? NULL : profile->processes.items[process].highest;
    return highest ? highest[profile_find_type(profile, budget.type)].sampled
                   : amount_is_sampled(figure_of(profile, budget, process));
}

/* Each of these is a chance to fail a run that keeps its budgets. */
static size_t count_sampled_figures(const struct budgets *budgets, const struct profile *profile)
{
    size_t count = 0;
    VEC_EACH (budget, &budgets->all) {
        if (sample_type_is_of_leaks(budget->type))
            continue;
        if (budget->growth.is_set) {
            const struct type_change *change =
                profile_change(profile, profile_find_type(profile, budget->type));
            count += change && amount_is_sampled(change->change);
            continue;
        }
        for (int process = first_figure(profile, *budget); process < (int)profile->processes.count;
             process++)
            count += count_estimates(profile, *budget, process);
    }
    return count;
}

static struct profile_verdict judge_figure(const struct profile *profile, struct budget budget,
                                           int process, size_t figures)
{
    size_t type = profile_find_type(profile, budget.type);
    struct amount found = sampling_bound_among(&SAMPLE_TYPES[budget.type],
                                               figure_of(profile, budget, process), figures);
    found.high += found.if_tiny; /* a verdict assumes nothing */
    found.if_tiny = 0;
    struct profile_verdict verdict = {type,
                                      (double)budget.limit,
                                      process,
                                      found,
                                      VERDICT_EXCEEDED,
                                      .doubted = process,
                                      .doubted_high = found.high};
    if (found.low <= verdict.limit) {
        verdict.doubt = doubt_of(profile, budget, process, found);
        verdict.verdict = verdict.doubt == DOUBT_NONE ? VERDICT_KEPT : VERDICT_UNDECIDED;
    }
    return verdict;
}

static bool is_more_doubtful(const struct profile_verdict *a, const struct profile_verdict *b)
{
    return a->doubt != b->doubt ? a->doubt > b->doubt : a->found.high > b->found.high;
}

static void judge(struct budget budget, struct profile *profile, size_t figures)
{
    size_t before = profile->verdicts.count;
    int count = (int)profile->processes.count;
    int first = first_figure(profile, budget);
    struct profile_verdict highest = judge_figure(profile, budget, first, figures),
                           doubted = highest;
    for (int process = first; process < count; process++) {
        struct profile_verdict verdict = judge_figure(profile, budget, process, figures);
        if (verdict.verdict == VERDICT_EXCEEDED)
            VEC_PUSH(&profile->verdicts, verdict);
        if (verdict.found.value > highest.found.value)
            highest = verdict;
        if (is_more_doubtful(&verdict, &doubted))
            doubted = verdict;
    }
    if (profile->verdicts.count > before)
        return;
    /* The budget is kept only if every figure keeps it. */
    doubted.process = highest.process;
    doubted.found = highest.found;
    VEC_PUSH(&profile->verdicts, doubted);
}

/* What is amiss in any process is held against the growth of all. */
static void doubt_processes(const struct profile *profile, struct budget budget,
                            struct profile_verdict *verdict)
{
    budget.limit = (uint64_t)fmin(verdict->growth.before + verdict->limit, 0x1p63);
    for (int process = 0; process < (int)profile->processes.count; process++) {
        struct amount found = figure_of(profile, budget, process);
        found.high = 0; /* the bounds that matter are those of the change */
        enum doubt doubt = doubt_of(profile, budget, process, found);
        if (doubt > verdict->doubt) {
            verdict->doubt = doubt;
            verdict->doubted = process;
        }
    }
}

static void judge_growth(struct budget budget, struct profile *profile, size_t figures)
{
    size_t type = profile_find_type(profile, budget.type);
    if (!profile_change(profile, type))
        return;
    struct profile_verdict verdict =
        growth_verdict_measure(profile, type, budget.growth, (double)budget.limit, figures);
    if (verdict.found.low > verdict.limit) {
        verdict.verdict = VERDICT_EXCEEDED;
    } else {
        doubt_processes(profile, budget, &verdict);
        if (verdict.doubt == DOUBT_NONE)
            growth_verdict_doubt(profile, &verdict);
        verdict.verdict = verdict.doubt == DOUBT_NONE ? VERDICT_KEPT : VERDICT_UNDECIDED;
    }
    VEC_PUSH(&profile->verdicts, verdict);
}

void budgets_judge(const struct budgets *budgets, struct profile *profile)
{
    if (!budgets)
        return;
    size_t figures = count_sampled_figures(budgets, profile);
    VEC_EACH (budget, &budgets->all) {
        if (profile->run.checks_leaks || !sample_type_is_of_leaks(budget->type))
            (budget->growth.is_set ? judge_growth : judge)(*budget, profile, max_u64(figures, 1));
    }
}
