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
    int result = measure_parse(name, &budget.measure, why);
    free(name);
    if (result == 0)
        result = units_parse_size(value + 1, &budget.limit, why);
    if (result == 0)
        VEC_PUSH(&budgets->all, budget);
    return result;
}

static struct profile_verdict judge(struct budget budget, int process, struct profile_amount found)
{
    double limit = (double)budget.limit;
    return (struct profile_verdict){budget.measure, limit, process, found,
                                    found.value - found.margin > limit};
}

static void judge_all(struct budget budget, struct profile_facts *facts)
{
    size_t before = facts->verdicts.count, count = facts->processes.count;
    struct profile_verdict highest = {.found.value = -1};
    for (int index = budget.measure == PEAK_SPACE && count > 1 ? -1 : 0; index < (int)count;
         index++) {
        struct profile_verdict verdict =
            judge(budget, index,
                  index < 0 ? facts->peak : facts->processes.items[index].totals[budget.measure]);
        if (verdict.exceeded)
            VEC_PUSH(&facts->verdicts, verdict);
        if (verdict.found.value > highest.found.value)
            highest = verdict;
    }
    if (facts->verdicts.count == before)
        VEC_PUSH(&facts->verdicts, highest);
}

void budgets_judge(const struct budgets *budgets, struct profile *profile)
{
    for (size_t i = 0; budgets && i < budgets->all.count; i++)
        judge_all(budgets->all.items[i], &profile->facts);
}
