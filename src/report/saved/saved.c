#include "report/saved/saved.h"

#include <sys/resource.h>

#include "base/log.h"
#include "output/formats/pprof_reader.h"
#include "procfs/memory_usage.h"
#include "report/budgets.h"
#include "report/comments.h"
#include "report/comparison/compare.h"
#include "report/saved/call_sites.h"
#include "report/saved/late_names.h"
#include "report/saved/merge.h"
#include "report/suppressed.h"
#include "symbols/origin.h"

/* The files get half of what is left, since a report takes about as much again. */
static uint64_t memory_for_files(void)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return min_u64(memory_room_read(0).free, min_u64(space.rlim_cur, data.rlim_cur)) / 2;
}

/* Returns whether anything may have changed. */
static bool find_names_and_sites(const struct saved_settings *settings, struct profile *profile)
{
    const struct debug_search *search = settings->debug_search;
    bool may_name = search && (search->directories.count || search->debuginfod);
    bool has_other_wrappers = (settings->wrappers && settings->wrappers->patterns.count) ||
                              (profile->skip_patterns.count && !settings->keeps_own);
    struct site_names before = {0};
    if (profile->trends.count && (may_name || has_other_wrappers))
        before = site_names_take(profile);
    bool was_named = may_name && late_names_add(search, profile);
    if (has_other_wrappers)
        profile->skip_patterns.count = 0;

    /* A file without errors has no call sites either, and only a heap has allocators to skip. */
    bool lacks_sites = profile->sampling.lacks_errors && !profile->trends.count;
    bool has_allocators = !profile->period.type && (was_named || lacks_sites);
    if (!profile->run.is_inspection && !profile->run.is_thread_dump &&
        (has_allocators || has_other_wrappers))
        call_sites_find_again(settings->wrappers, &before, profile);
    site_names_release(&before);
    return was_named || has_other_wrappers;
}

static void recall_budget(const struct profile *profile, const struct profile_verdict *verdict,
                          struct budgets *budgets)
{
    struct budget budget = {.limit = (uint64_t)fmin(fmax(verdict->limit, 0), 0x1p63)};
    while (budget.type < SAMPLE_TYPE_COUNT &&
           profile_find_type(profile, budget.type) != verdict->type)
        budget.type++;
    bool is_new = budget.type < SAMPLE_TYPE_COUNT;
    VEC_EACH (known, &budgets->all)
        is_new &= known->type != budget.type || known->limit != budget.limit;
    if (is_new)
        VEC_PUSH(&budgets->all, budget);
}

/* Growth cannot be judged again without its baseline. */
static void judge_again(struct profile *profile)
{
    struct budgets budgets = {0};
    size_t kept = 0;
    VEC_EACH (verdict, &profile->verdicts) {
        if (!verdict->growth.is_set) {
            recall_budget(profile, verdict, &budgets);
            continue;
        }
        verdict->verdict = VERDICT_UNDECIDED;
        verdict->doubt = DOUBT_STATED;
        verdict->stated_doubt = profile_add_string(
            profile,
            "that was with the run's own suppressions: give --baseline and --fail-growth again");
        profile->verdicts.items[kept++] = *verdict;
    }
    profile->verdicts.count = kept;
    budgets_judge(&budgets, profile);
    VEC_FREE(&budgets.all);
}

/* Returns whether anything may have changed. */
static bool suppress(const struct saved_settings *settings, const char *path,
                     struct profile *profile)
{
    bool has_any = suppressions_count(settings->suppressions) > 0;
    if (!has_any && (settings->keeps_own || !profile->suppressions.count))
        return false;
    if (!has_any)
        log_warning("the suppressions in %s are left out, so that both sides of the comparison "
                    "count the same stacks; give them again to apply them to both",
                    path);
    suppressed_mark_again(settings->suppressions, profile);
    judge_again(profile);
    return true;
}

/* Comments name call sites and leaks. A file without errors has nothing to make them from, and
 * those of a thread dump name neither. */
static void renew_comments(struct profile *profile)
{
    if (profile->sampling.lacks_errors || profile->run.is_thread_dump)
        return;
    profile->comments.count = 0;
    comments_add(profile);
}

static int load_one(const char *path, const struct saved_settings *settings, uint64_t *memory,
                    struct profile **profile, struct failure *why)
{
    int result = pprof_read(path, memory, profile, why);
    if (result < 0)
        return result;
    bool has_changed = find_names_and_sites(settings, *profile);
    has_changed |= suppress(settings, path, *profile);
    if (has_changed) {
        compare_forget(*profile);
        renew_comments(*profile);
    }
    return 0;
}

int saved_load(char *const *paths, size_t count, const struct saved_settings *settings,
               struct profile **profile, struct failure *why)
{
    uint64_t memory = memory_for_files();
    if (count == 1)
        return load_one(paths[0], settings, &memory, profile, why);
    struct profile **parts = xzalloc(count, sizeof(struct profile *));
    int result = 0;
    *profile = NULL;
    for (size_t i = 0; i < count && result == 0; i++)
        result = load_one(paths[i], settings, &memory, &parts[i], why);
    if (result == 0)
        result = merge_profiles(parts, paths, count, profile, why);
    if (result == 0)
        renew_comments(*profile);
    for (size_t i = 0; i < count; i++)
        profile_destroy(parts[i]);
    free((void *)parts);
    return result;
}
