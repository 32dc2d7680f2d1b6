#include "output/summary/budgets.h"

#include "output/describe.h"
#include "output/describe_comparison.h"
#include "output/sites.h"

#define BUDGETS_SHOWN 10
#define SITES_SHOWN 3
#define CHANGES_SHOWN 5

static void add_verdict(summary_lines *out, const struct profile *profile,
                        const struct profile_verdict *verdict)
{
    char *text = describe_verdict(profile, verdict);
    if (verdict->verdict == VERDICT_UNDECIDED)
        summary_add(out, LINE_WARNING, "budget undecided: %s", text);
    else
        summary_add(out, verdict->verdict == VERDICT_KEPT ? LINE_PLAIN : LINE_FAILURE,
                    "Budget %s: %s.", describe_verdict_name(verdict->verdict), text);
    free(text);
    struct buffer blamed = {0};
    describe_blamed_sites(&blamed, profile, verdict, SITES_SHOWN);
    if (verdict->verdict == VERDICT_EXCEEDED && !verdict->growth.is_set)
        sites_put_largest(&blamed, profile, verdict->type, verdict->process, SITES_SHOWN);
    summary_add_text(out, LINE_FAILURE, &blamed);
}

/* The merged groups among the exceeded budgets that get no line. One may exceed several. */
struct unlisted_groups {
    struct map seen; /* by 1 + the index of the group */
    size_t figures, processes;
};

static void note_group(struct unlisted_groups *groups, const struct profile *profile, int process)
{
    uint32_t count = profile->processes.items[process].info.merged_count;
    uint64_t key = (uint64_t)process + 1;
    if (!count)
        return;
    groups->figures++;
    if (!map_find(&groups->seen, key))
        groups->processes += count;
    map_insert(&groups->seen, key);
}

static void add_rest(summary_lines *out, int figures, const struct unlisted_groups *groups)
{
    char *merged =
        groups->figures
            ? xformat(
                  " %zu of them stand%s for %zu merged processes, any number of which may be over.",
                  groups->figures, groups->figures == 1 ? "s" : "", groups->processes)
            : xstring("");
    summary_add(out, LINE_FAILURE, "And %d more figures are over their budgets.%s", figures,
                merged);
    free(merged);
}

void summary_add_budgets(summary_lines *out, const struct profile *profile)
{
    struct buffer change = {0};
    describe_comparison(&change, profile, CHANGES_SHOWN);
    summary_add_text(out, LINE_PLAIN, &change);
    int exceeded = 0;
    struct unlisted_groups rest = {MAP_OF(bool), 0, 0};
    VEC_EACH (verdict, &profile->verdicts) {
        bool is_spare = verdict->verdict == VERDICT_EXCEEDED && ++exceeded > BUDGETS_SHOWN;
        if (is_spare && verdict->process != ALL_PROCESSES)
            note_group(&rest, profile, verdict->process);
        if (!is_spare && (profile->run.has_profiled || profile->run.is_inspection))
            add_verdict(out, profile, verdict);
    }
    if (exceeded > BUDGETS_SHOWN)
        add_rest(out, exceeded - BUDGETS_SHOWN, &rest);
    map_clear(&rest.seen);
}
