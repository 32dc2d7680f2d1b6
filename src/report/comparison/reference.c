#include "report/comparison/reference.h"

#include <errno.h>

#include "base/log.h"
#include "output/describe.h"
#include "report/comparison/gaps.h"
#include "report/comparison/growth_verdict.h"
#include "report/figures.h"
#include "report/saved/saved.h"

int reference_load(const char *path, const struct wrappers *wrappers,
                   const struct suppressions *suppressions, const struct debug_search *debug_search,
                   struct reference **baseline, struct failure *why)
{
    *baseline = xzalloc(1, sizeof **baseline);
    (*baseline)->path = xstring(path);
    struct saved_settings settings = {wrappers, suppressions, debug_search, .keeps_own = false};
    int result = saved_load(&(*baseline)->path, 1, &settings, &(*baseline)->profile, why);
    if (result == -ENOENT)
        remedy(why, result,
               "To record a baseline, run with -r 1 -o FILE.pb.gz in place of "
               "--baseline and --fail-growth.");
    return result < 0 ? failure_wrap(why, result, "--baseline") : 0;
}

void reference_destroy(struct reference *baseline)
{
    if (!baseline)
        return;
    profile_destroy(baseline->profile);
    free(baseline->path);
    free(baseline);
}

static int refuse_type(const struct reference *baseline, enum sample_type_id id,
                       struct failure *why)
{
    const char *name = SAMPLE_TYPES[id].name;
    int result = fail(why, ENODATA, "the baseline %s has no %s, so its growth cannot be judged",
                      baseline->path, name);
    if (sample_type_is_of_leaks(id))
        return remedy(why, result, "Record it again with --leaks.");
    return remedy(why, result, "Record it again with --type %s.", name);
}

int reference_set_budgets(const struct reference *baseline, struct budgets *budgets,
                          struct failure *why)
{
    VEC_EACH (budget, &budgets->all) {
        struct growth_terms *terms = &budget->growth;
        if (!terms->is_set)
            continue;
        size_t type = profile_find_type(baseline->profile, budget->type);
        if (type == NO_TYPE)
            return refuse_type(baseline, budget->type, why);
        terms->before = figures_get(baseline->profile, type, ALL_PROCESSES).value;
        if (terms->before < 0 || baseline->profile->difference_over)
            return remedy(
                why,
                fail(why, EINVAL, "the baseline %s holds a difference, not totals", baseline->path),
                "Give a whole profile, such as a scrape without ?seconds=.");
        if (terms->is_percentage)
            budget->limit = (uint64_t)fmin(terms->before * terms->percent / 100, 0x1p62);
        if (terms->is_percentage && terms->percent > 0 && terms->before == 0)
            log_warning("the baseline's %s is 0, so %g%% of it allows no growth at all; to allow "
                        "some, give --fail-growth a size",
                        SAMPLE_TYPES[budget->type].name, terms->percent);
    }
    return 0;
}

static void warn_of_budget(const struct reference *baseline, const struct budget *budget)
{
    size_t type = profile_find_type(baseline->profile, budget->type);
    const struct sample_type *shown = &SAMPLE_TYPES[budget->type];
    struct amount before = figures_get(baseline->profile, type, ALL_PROCESSES);
    double limit = (double)budget->limit;
    char *text = gaps_describe(baseline->profile, type);
    if (text) {
        log_warning("%s; so growth in that program cannot fail --fail-growth", text);
    } else if (amount_error(before) > limit / 3 &&
               sampling_coarsest_rate(&baseline->profile->sampling, shown->kind) > 1 &&
               !profile_type_is_walked(baseline->profile, type)) {
        text = growth_verdict_remedy(shown, before, limit);
        log_warning("the baseline's %s is %s (%s), which is coarse for a growth budget of %s, so "
                    "the verdict may be undecided: %s",
                    shown->name, describe_value(shown, before.value).text,
                    describe_bounds(shown, before).text, describe_value(shown, limit).text, text);
    }
    free(text);
}

void reference_warn(const struct reference *baseline, const struct budgets *budgets)
{
    if (baseline->profile->sampling.lacks_errors && budgets_limit_growth(budgets))
        log_warning("the baseline %s does not state its errors, so they are inferred from its "
                    "sampling period; to be sure of a verdict, record it again with this version",
                    baseline->path);
    VEC_EACH (budget, &budgets->all) {
        if (budget->growth.is_set)
            warn_of_budget(baseline, budget);
    }
}
