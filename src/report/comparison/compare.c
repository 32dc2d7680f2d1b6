#include "report/comparison/compare.h"

#include <string.h>

#include "base/units.h"
#include "report/comparison/blame.h"
#include "report/comparison/change.h"
#include "report/comparison/gaps.h"
#include "report/figures.h"

#define SITES_KEPT 20

struct comparer {
    struct profile *profile;
    struct matching matching;
    struct sampling_info *sampling[SIDES]; /* by program; all zeros where a side lacks it */
    size_t types[SIDES];                   /* the type at hand */
};

/* Sums of one type, on both sides. */
struct sums {
    struct estimate of[SIDES];
};

static struct amount bound_part(const struct comparer *comparer, enum side side, uint32_t program,
                                struct estimate sum)
{
    const struct profile *profile = comparer->matching.profiles[side];
    size_t type = comparer->types[side];
    if (profile_type_is_walked(profile, type))
        return (struct amount){sum.value, sum.value, .high = sum.value};
    struct amount amount =
        sampling_bound_part(&comparer->sampling[side][program], profile_type(profile, type), sum);
    amount.if_tiny = 0;
    return amount;
}

/* Both bounds are widened for the other `figures`, since a part can be said to have shrunk too. */
static struct amount change_of_part(const struct comparer *comparer, uint32_t program,
                                    struct sums sums, size_t figures)
{
    struct amount change = change_between(bound_part(comparer, BEFORE, program, sums.of[BEFORE]),
                                          bound_part(comparer, AFTER, program, sums.of[AFTER]),
                                          (struct change_rules){.figures = figures});
    change.high = change.value + (change.high - change.value) * estimate_widening(figures);
    return change;
}

static void sum_samples(const struct comparer *comparer, struct sums *sites, struct sums *nodes)
{
    const struct matching *matching = &comparer->matching;
    for (enum side side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < matching->profiles[side]->samples.count; i++) {
            const struct profile_sample *sample = &matching->profiles[side]->samples.items[i];
            struct placement at = matching->placements[side][i];
            if (sample->is_suppressed)
                continue;
            struct estimate value = profile_sample_estimate(sample, comparer->types[side]);
            estimate_add(&sites[at.site].of[side], value);
            estimate_add(&nodes[at.node].of[side], value);
        }
        for (size_t node = matching->nodes.count; node-- > 1;)
            estimate_add(&nodes[matching->nodes.items[node].parent].of[side], nodes[node].of[side]);
    }
}

/* ---- Sites */

struct ranked_site {
    uint32_t site;
    struct amount change;
};

/* How much of a change is proven; or, if negative, how far it is from that. */
static double margin_of(struct amount change)
{
    return change.value > 0 ? change.low : -change.high;
}

static int by_rank(const void *left, const void *right)
{
    const struct ranked_site *a = left, *b = right;
    double more = change_is_proven(a->change) && change_is_proven(b->change)
                      ? fabs(a->change.value) - fabs(b->change.value)
                      : margin_of(a->change) - margin_of(b->change);
    return more != 0 ? (more < 0) - (more > 0) : compare_u64(a->site, b->site);
}

static struct site_change describe_site(struct comparer *comparer, struct ranked_site ranked,
                                        struct sums sums)
{
    struct profile *profile = comparer->profile;
    const struct matching *matching = &comparer->matching;
    const struct matched_site *site = &matching->sites.items[ranked.site];
    char *text = blame_describe(matching, comparer->types, ranked.site, ranked.change.value > 0);
    struct site_change change = {
        .before = sums.of[BEFORE].value, .after = sums.of[AFTER].value, .change = ranked.change};
    change.program =
        profile_add_string(profile, matching->programs.entries.items[site->program].bytes);
    change.function =
        profile_add_string(profile, matching->names.entries.items[site->function].bytes);
    change.file = profile_add_string(profile, site->file[site->file[AFTER] ? AFTER : BEFORE]);
    change.text = profile_add_string(profile, text);
    free(text);
    return change;
}

static void add_sites(struct comparer *comparer, const struct sums *sums, struct type_change *total)
{
    const struct matching *matching = &comparer->matching;
    VEC(struct ranked_site) ranked = {0};
    for (uint32_t site = 0; site < matching->sites.count; site++) {
        if (sums[site].of[BEFORE].value != sums[site].of[AFTER].value)
            VEC_PUSH(&ranked, {.site = site});
    }
    VEC_EACH (each, &ranked)
        each->change = change_of_part(comparer, matching->sites.items[each->site].program,
                                      sums[each->site], 2 * ranked.count);
    if (ranked.count)
        qsort(ranked.items, ranked.count, sizeof *ranked.items, by_rank);
    VEC_EACH (each, &ranked) {
        site_changes *list = each->change.value > 0 ? &total->grown : &total->shrunk;
        if (list->count < SITES_KEPT)
            VEC_PUSH(list, describe_site(comparer, *each, sums[each->site]));
    }
    VEC_FREE(&ranked);
}

/* ---- The tree and the totals */

static int64_t whole(double value)
{
    return value < 0x1p63 ? (int64_t)fmax(value, -0x1p63) : INT64_MAX;
}

static void add_nodes(const struct comparer *comparer, const struct sums *sums,
                      struct type_change *total)
{
    const struct matching *matching = &comparer->matching;
    total->nodes = xzalloc(matching->present_nodes, sizeof *total->nodes);
    for (size_t node = 0; node < matching->present_nodes; node++) {
        struct node_change *change = &total->nodes[node];
        change->before = whole(sums[node].of[BEFORE].value);
        change->after = whole(sums[node].of[AFTER].value);
        change->is_proven =
            change->before != change->after &&
            change_is_proven(
                node == 0
                    ? total->change
                    : change_of_part(comparer, matching->nodes.items[node].program, sums[node], 2));
    }
}

/* What a program seems to have gained since a baseline that missed some of its memory. */
static double uncertain_growth(const struct comparer *comparer)
{
    const struct matching *matching = &comparer->matching;
    struct program {
        double growth;
        bool has_gap;
    } *programs = xzalloc(matching->programs.entries.count, sizeof *programs);
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = matching->profiles[side];
        for (size_t i = 0; i < profile->processes.count; i++) {
            const struct profile_process *process = &profile->processes.items[i];
            struct program *program = &programs[matching->program_of[side][i]];
            double value = profile_unsuppressed(process, comparer->types[side]).value;
            program->growth += side == AFTER ? value : -value;
            program->has_gap |=
                side == BEFORE && gaps_in_process(profile, process, comparer->types[side]);
        }
    }
    double sum = 0;
    for (size_t i = 0; i < matching->programs.entries.count; i++)
        sum += programs[i].has_gap ? fmax(programs[i].growth, 0) : 0;
    free(programs);
    return sum;
}

static struct type_change compare_totals(const struct comparer *comparer)
{
    const struct profile *before = comparer->matching.profiles[BEFORE], *after = comparer->profile;
    struct type_change total = {
        .is_known = true,
        .before = figures_get(before, comparer->types[BEFORE], ALL_PROCESSES),
        .after = figures_get(after, comparer->types[AFTER], ALL_PROCESSES),
        .errors_add = !figures_err_by_sampling(before, comparer->types[BEFORE]) ||
                      !figures_err_by_sampling(after, comparer->types[AFTER]),
        .uncertain = uncertain_growth(comparer),
    };
    struct amount likely = total.after;
    likely.if_tiny = 0;
    total.change =
        change_between(total.before, likely, (struct change_rules){total.errors_add, .figures = 1});
    total.change.low -= total.uncertain;
    char *gap = gaps_describe(before, comparer->types[BEFORE]);
    total.gap = gap ? profile_add_string(comparer->profile, gap) : 0;
    free(gap);
    return total;
}

static struct type_change compare_type(struct comparer *comparer)
{
    struct type_change total = compare_totals(comparer);
    struct sums *sites = xzalloc(comparer->matching.sites.count, sizeof *sites),
                *nodes = xzalloc(comparer->matching.nodes.count, sizeof *nodes);
    sum_samples(comparer, sites, nodes);
    add_sites(comparer, sites, &total);
    add_nodes(comparer, nodes, &total);
    free(sites);
    free(nodes);
    return total;
}

/* ---- The two runs */

static const char *kind_of(const struct run_info *run)
{
    return run->is_inspection ? "an inspection" : run->launched ? "a launch" : "an attach";
}

/* Frees the text. */
static void add_mismatch(struct profile *profile, char *text)
{
    warnings_add(&profile->comparison->warnings, "%s", text);
    profile->comparison->mismatch = profile_add_string(profile, text);
    free(text);
}

static void compare_runs(struct profile *profile, const struct matching *matching)
{
    const struct profile *baseline = matching->profiles[BEFORE];
    const struct run_info *then = &baseline->run, *now = &profile->run;
    struct warnings *warnings = &profile->comparison->warnings;
    const char *old = baseline->processes.items[0].info.name,
               *name = profile->processes.items[0].info.name;
    if (baseline->sampling.lacks_errors && baseline->sampling.has_unseen_calls)
        add_mismatch(profile,
                     xstring("the baseline states neither its errors nor its sampling period"));
    else if (baseline->sampling.lacks_errors)
        warnings_add(warnings, "the baseline does not state its errors, so they are inferred from "
                               "its sampling period");
    else if (!profile->sampling.lacks_errors && kind_of(then) != kind_of(now))
        add_mismatch(profile, xformat("the baseline is of %s, and this is %s, which counts other "
                                      "blocks",
                                      kind_of(then), kind_of(now)));
    if (!baseline->difference_over != !profile->difference_over)
        add_mismatch(profile, xformat("%s holds a difference, and %s holds totals",
                                      profile->difference_over ? "this profile" : "the baseline",
                                      profile->difference_over ? "the baseline" : "this profile"));
    if (then->older_than != now->older_than)
        add_mismatch(profile, xformat("the baseline was recorded with another --older-than, of %s",
                                      units_duration(then->older_than).text));
    if (!matching->shares_program && matching->shares_function)
        warnings_add(warnings, "the baseline is of %s, which is taken for an earlier %s", old,
                     name);
    else if (!matching->shares_program)
        add_mismatch(profile,
                     xformat("the baseline is of another program: %s, and not %s", old, name));
}

static struct sampling_info *sampling_by_program(const struct matching *matching, enum side side)
{
    const struct profile *profile = matching->profiles[side];
    struct sampling_info *all = xzalloc(matching->programs.entries.count, sizeof *all);
    for (size_t i = 0; i < profile->processes.count; i++)
        sampling_info_add(&all[matching->program_of[side][i]],
                          &profile->processes.items[i].sampling);
    return all;
}

static void drop_growth_verdicts(struct profile *profile)
{
    size_t kept = 0;
    VEC_EACH (verdict, &profile->verdicts) {
        if (!verdict->growth.is_set)
            profile->verdicts.items[kept++] = *verdict;
    }
    profile->verdicts.count = kept;
}

void compare_with_baseline(const struct reference *baseline, struct profile *profile)
{
    if (!baseline)
        return;
    compare_forget(profile);
    drop_growth_verdicts(profile);
    struct comparison *comparison = profile->comparison = xzalloc(1, sizeof *comparison);
    comparison->path = profile_add_string(profile, baseline->path);
    struct comparer comparer = {profile, .matching = matching_create(baseline->profile, profile)};
    const struct matching *matching = &comparer.matching;
    for (enum side side = 0; side < SIDES; side++)
        comparer.sampling[side] = sampling_by_program(matching, side);
    compare_runs(profile, matching);
    for (size_t type = 0; type < min_u64(profile->types.count, SAMPLE_TYPE_COUNT); type++) {
        comparer.types[AFTER] = type;
        comparer.types[BEFORE] =
            profile_find_same_type(baseline->profile, profile_type(profile, type));
        if (comparer.types[BEFORE] != NO_TYPE)
            comparison->types[type] = compare_type(&comparer);
    }
    for (size_t node = 0; node < matching->present_nodes; node++)
        VEC_PUSH(&comparison->parents, matching->nodes.items[node].parent);
    for (size_t i = 0; i < profile->samples.count; i++)
        VEC_PUSH(&comparison->leaves, matching->placements[AFTER][i].node);

    for (enum side side = 0; side < SIDES; side++)
        free(comparer.sampling[side]);
    matching_release(&comparer.matching);
}

void compare_forget(struct profile *profile)
{
    comparison_destroy(profile->comparison);
    profile->comparison = NULL;
}
