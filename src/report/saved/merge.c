#include "report/saved/merge.h"

#include <errno.h>
#include <stdio.h>

#include "base/units.h"
#include "output/describe.h"
#include "report/held_sites.h"
#include "report/saved/merge_totals.h"
#include "report/saved/transfer.h"
#include "report/wrappers.h"

static const char *kind_of(const struct profile *profile)
{
    return profile->run.is_inspection    ? "an inspection of a heap"
           : profile->run.is_thread_dump ? "a dump of threads"
           : profile->difference_over    ? "a profile of an interval only"
                                         : "a profile of calls";
}

static const char *keep_text(struct profile *profile, const char *text)
{
    return profile_string(profile, profile_add_string(profile, text));
}

/* ---- Types */

static void add_types(struct profile *merged, const struct profile *first)
{
    VEC_EACH (type, &first->types) {
        struct sample_type copy =
            sample_type_named(keep_text(merged, type->name), keep_text(merged, type->unit),
                              first->run.is_thread_dump);
        copy.in_pprof = type->in_pprof;
        VEC_PUSH(&merged->types, copy);
    }
}

static int keep_common_types(struct profile *merged, const struct profile *part, const char *path,
                             struct failure *why)
{
    size_t kept = 0;
    VEC_EACH (type, &merged->types) {
        if (profile_find_same_type(part, type) != NO_TYPE)
            merged->types.items[kept++] = *type;
    }
    merged->types.count = kept;
    if (kept)
        return 0;
    return remedy(why,
                  fail(why, EINVAL,
                       "cannot merge %.400s: it has no sample type in common with those before it",
                       path),
                  "Report it apart.");
}

/* A type that the user had asked for is missed if it goes. */
static void warn_of_lost_types(struct profile *merged, const struct profile *part, const char *path)
{
    VEC_EACH (type, &part->types) {
        if (type->in_pprof && profile_find_same_type(merged, type) == NO_TYPE)
            warnings_add(&merged->run.warnings,
                         "the %s of %s is left out, since not all the files have it", type->name,
                         path);
    }
}

/* Without such a verdict, the merged profile would seem to have passed. */
static int check_lost_verdicts(const struct profile *merged, const struct profile *part,
                               const char *path, struct failure *why)
{
    VEC_EACH (verdict, &part->verdicts) {
        const struct sample_type *type = profile_type(part, verdict->type);
        if (verdict->verdict != VERDICT_KEPT && profile_find_same_type(merged, type) == NO_TYPE)
            return remedy(why,
                          fail(why, EINVAL,
                               "cannot merge %.400s: its budget on %.100s is %s, and not all the "
                               "files have that type",
                               path, type->name, describe_verdict_name(verdict->verdict)),
                          "Report it apart, or record all the files with the same options.");
    }
    return 0;
}

static int choose_types(struct profile *merged, struct profile *const *parts, char *const *paths,
                        size_t count, struct failure *why)
{
    add_types(merged, parts[0]);
    for (size_t i = 1; i < count; i++) {
        if (kind_of(parts[i]) != kind_of(parts[0]))
            return remedy(why,
                          fail(why, EINVAL,
                               "cannot merge %.400s, which is %s, with %.400s, which is %s",
                               paths[i], kind_of(parts[i]), paths[0], kind_of(parts[0])),
                          "Report them apart.");
        int result = keep_common_types(merged, parts[i], paths[i], why);
        if (result < 0)
            return result;
    }
    for (size_t i = 0; i < count; i++) {
        int result = check_lost_verdicts(merged, parts[i], paths[i], why);
        if (result < 0)
            return result;
    }
    size_t type = profile_find_same_type(merged, profile_type(parts[0], parts[0]->default_type));
    type = type == NO_TYPE ? profile_find_type(merged, INUSE_SPACE) : type;
    merged->default_type = type == NO_TYPE ? merged->types.count - 1 : type;
    merged->types.items[merged->default_type].in_pprof = true;
    return 0;
}

/* ---- The run */

static void start_run(struct profile *merged, const struct profile *first, size_t count)
{
    struct run_info *run = &merged->run;
    profile_set_run(merged, &first->run);
    run->breakpoints = keep_text(merged, first->run.breakpoints);
    run->timeline.count = 0;
    snprintf(run->end_reason, sizeof run->end_reason, "%zu profiles were merged", count);
    merged->period = (struct profile_period){
        profile_add_string(merged, profile_string(first, first->period.type)),
        profile_add_string(merged, profile_string(first, first->period.unit)),
        first->period.length};
    VEC_EACH (pattern, &first->skip_patterns)
        VEC_PUSH(&merged->skip_patterns,
                 profile_add_string(merged, profile_string(first, *pattern)));
}

/* Where the runs differ, it takes what makes a budget harder to keep. */
static void add_run(struct run_info *all, const struct run_info *one)
{
    if (strcmp(all->breakpoints, one->breakpoints) != 0)
        all->breakpoints = "mixed";
    if (all->older_than != one->older_than)
        warnings_add(&all->warnings, "the merged profiles differ in their --older-than");
    all->fixed_rate = all->fixed_rate == one->fixed_rate ? all->fixed_rate : 0;
    all->older_than = max_u64(all->older_than, one->older_than);
    all->launched |= one->launched;
    all->is_hands_off |= one->is_hands_off;
    all->has_profiled |= one->has_profiled;
    all->is_of_core &= one->is_of_core;
    all->checks_leaks &= one->checks_leaks;
    all->has_residency &= one->has_residency;
    all->has_frees &= one->has_frees;
    all->has_sizes &= one->has_sizes;
    all->started = min_u64(all->started, one->started);
    all->duration = max_u64(all->duration, one->duration);
    if (one->waiting.permille > all->waiting.permille)
        all->waiting = one->waiting;
    warnings_add_all(&all->warnings, &one->warnings);
}

/* The files of --interval, like scrapes, each count from the start of their run. */
static void warn_of_overlaps(struct profile *merged, struct profile *const *parts,
                             char *const *paths, size_t count)
{
    for (size_t later = 1; later < count; later++) {
        const struct profile *b = parts[later];
        for (size_t i = 0; i < later && b->run.started && !b->difference_over; i++) {
            if (parts[i]->run.started != b->run.started ||
                parts[i]->processes.items[0].info.pid != b->processes.items[0].info.pid)
                continue;
            warnings_add(&merged->run.warnings,
                         "%s and %s are of the same run, so what both hold is counted twice",
                         paths[i], paths[later]);
            return;
        }
    }
}

/* Adds those of a part's texts that are not yet `known` to a list of the merged profile. */
static void add_new_texts(struct profile *merged, string_ids *list, const struct profile *part,
                          const string_ids *texts, struct map *known)
{
    VEC_EACH (text, texts) {
        string_id id = profile_add_string(merged, profile_string(part, *text));
        bool *is_known = map_insert(known, (uint64_t)id + 1);
        if (!*is_known)
            VEC_PUSH(list, id);
        *is_known = true;
    }
}

/* ---- The whole */

static void add_part(struct location_table *target, struct profile *part)
{
    struct profile *merged = target->profile;
    size_t types[SAMPLE_TYPE_COUNT];
    for (size_t type = 0; type < merged->types.count; type++) {
        types[type] = profile_find_same_type(part, profile_type(merged, type));
        amount_add(&merged->totals[type], part->totals[types[type]]);
    }
    merge_totals_add_peak(&merged->peak, part->peak);
    sampling_info_add(&merged->sampling, &part->sampling);
    add_run(&merged->run, &part->run);
    merged->difference_over = max_u64(merged->difference_over, part->difference_over);
    transfer_profile(target, part, types);
}

/* Drops what rests on a type that not all the parts have. */
static void drop_unfounded(struct profile *merged)
{
    struct run_info *run = &merged->run;
    run->checks_leaks &= profile_find_type(merged, LEAKED_SPACE) != NO_TYPE &&
                         profile_find_type(merged, LEAKED_OBJECTS) != NO_TYPE;
    run->has_frees &= profile_find_type(merged, INUSE_SPACE) != NO_TYPE &&
                      profile_find_type(merged, INUSE_OBJECTS) != NO_TYPE;
}

/* A budget that one run's processes kept together says nothing of the other runs. */
static void doubt_joint_peaks(struct profile *merged)
{
    VEC_EACH (verdict, &merged->verdicts) {
        if (verdict->process != ALL_PROCESSES || verdict->verdict != VERDICT_KEPT ||
            merged->peak.high <= verdict->limit)
            continue;
        char *text =
            xformat("that is of one run, and if the merged runs overlapped they held up to %s",
                    units_size(merged->peak.high).text);
        verdict->verdict = VERDICT_UNDECIDED;
        verdict->doubt = DOUBT_STATED;
        verdict->stated_doubt = profile_add_string(merged, text);
        free(text);
    }
}

int merge_profiles(struct profile *const *parts, char *const *paths, size_t count,
                   struct profile **merged, struct failure *why)
{
    struct profile *profile = profile_create();
    int result = choose_types(profile, parts, paths, count, why);
    if (result < 0) {
        profile_destroy(profile);
        return result;
    }
    profile->totals = xzalloc(profile->types.count, sizeof *profile->totals);
    start_run(profile, parts[0], count);
    warn_of_overlaps(profile, parts, paths, count);
    struct location_table target = {.profile = profile};
    struct map comments = MAP_OF(bool), hints = MAP_OF(bool);
    for (size_t i = 0; i < count; i++) {
        add_new_texts(profile, &profile->comments, parts[i], &parts[i]->comments, &comments);
        add_new_texts(profile, &profile->hints, parts[i], &parts[i]->hints, &hints);
        warn_of_lost_types(profile, parts[i], paths[i]);
        add_part(&target, parts[i]);
    }
    map_clear(&comments);
    map_clear(&hints);
    location_table_release(&target);
    drop_unfounded(profile);
    doubt_joint_peaks(profile);
    merge_totals_narrow(profile);
    held_sites_sort(profile);
    wrappers_set_drop_frames(profile);
    *merged = profile;
    return 0;
}
