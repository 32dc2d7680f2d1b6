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

static void judge(struct budget budget, struct profile *profile)
{
    size_t type = profile_find_type(profile, budget.type), before = profile->verdicts.count;
    int count = (int)profile->processes.count;
    /* A budget applies to each process separately. One on the peak also applies to their combined
     * peak. */
    int first = budget.type == PEAK_SPACE && count > 1 ? ALL_PROCESSES : 0;
    struct profile_verdict highest = {.found.value = -1};
    for (int process = first; process < count; process++) {
        struct estimate found = process == ALL_PROCESSES
                                    ? profile->peak
                                    : profile->processes.items[process].totals[type];
        double limit = (double)budget.limit;
        struct profile_verdict verdict = {type, limit, process, found,
                                          found.value - estimate_margin(found) > limit};
        if (verdict.exceeded)
            VEC_PUSH(&profile->verdicts, verdict);
        if (found.value > highest.found.value)
            highest = verdict;
    }
    if (profile->verdicts.count == before)
        VEC_PUSH(&profile->verdicts, highest);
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
        count += verdict->exceeded;
    return count;
}
