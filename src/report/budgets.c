#include "report/budgets.h"

#include <errno.h>
#include <string.h>

#include "base/units.h"

int budgets_add(struct budgets *budgets, const char *text, struct failure *why)
{
    struct budget budget;
    const char *value = strchr(text, '=');
    if (!value)
        return remedy(why, fail(why, EINVAL, "'%.200s' is not TYPE=VALUE", text),
                      "Write it like inuse_space=10M or peak_space=1G.");
    char *name = xformat("%.*s", (int)(value - text), text);
    int result = sample_type_parse(name, &budget.type, why);
    free(name);
    if (result == 0)
        result = units_parse_size(value + 1, &budget.limit, why);
    if (result == 0)
        VEC_PUSH(&budgets->all, budget);
    return result;
}

static enum doubt doubt_of(const struct profile *profile, int process, struct amount found,
                           double limit)
{
    /* What is amiss in one process is held against that process, not against all together. */
    if (process != ALL_PROCESSES) {
        if (found.is_incomplete)
            return DOUBT_UNSEEN_CALLS;
        if (profile->run.launched && !profile->processes.items[process].info.ending.known)
            return DOUBT_UNFINISHED;
        if (found.is_lossy)
            return DOUBT_LOSSES;
    }
    return found.high > limit ? DOUBT_BOUNDS : DOUBT_NONE;
}

static struct profile_verdict judge_figure(const struct profile *profile, struct budget budget,
                                           int process)
{
    size_t type = profile_find_type(profile, budget.type);
    struct amount found =
        process == ALL_PROCESSES ? profile->peak : profile->processes.items[process].totals[type];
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
        verdict.doubt = doubt_of(profile, process, found, verdict.limit);
        verdict.verdict = verdict.doubt == DOUBT_NONE ? VERDICT_KEPT : VERDICT_UNDECIDED;
    }
    return verdict;
}

static bool is_more_doubtful(const struct profile_verdict *a, const struct profile_verdict *b)
{
    return a->doubt != b->doubt ? a->doubt > b->doubt : a->found.high > b->found.high;
}

static void judge(struct budget budget, struct profile *profile)
{
    size_t before = profile->verdicts.count;
    int count = (int)profile->processes.count;
    /* A budget applies to each process separately. One on the peak also applies to their combined
     * peak. */
    int first = budget.type == PEAK_SPACE && count > 1 ? ALL_PROCESSES : 0;
    struct profile_verdict highest = judge_figure(profile, budget, first), doubted = highest;
    for (int process = first; process < count; process++) {
        struct profile_verdict verdict = judge_figure(profile, budget, process);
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

void budgets_judge(const struct budgets *budgets, struct profile *profile)
{
    for (size_t i = 0; budgets && i < budgets->all.count; i++)
        judge(budgets->all.items[i], profile);
}

int budgets_count_exceeded(const struct profile *profile)
{
    int count = 0;
    VEC_EACH (verdict, &profile->verdicts)
        count += verdict->verdict == VERDICT_EXCEEDED;
    return count;
}
