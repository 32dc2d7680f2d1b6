#include "output/formats/html/figures.h"

#include "base/clock.h"
#include "output/describe.h"
#include "output/formats/change_colors.h"
#include "output/formats/html/change_finding.h"
#include "output/incidents.h"

/* The page picks a box's colour from this many for growth, and as many for shrinkage. */
#define SHADES 100

/* CAVEATS in page/bounds.js has the same bits. */
enum caveat {
    CAVEAT_LOSSY = 1,
    CAVEAT_INCOMPLETE = 2,
    CAVEAT_UNPROVEN = 4,
    CAVEAT_LIKELY = 8,
    CAVEAT_UNSEEN_FREES = 16,
};

/* Those of a sum of some of the process's samples. */
static int caveats_of(const struct profile *profile, const struct profile_process *process,
                      size_t type)
{
    const struct sample_type *shown = profile_type(profile, type);
    bool is_walked = profile_type_is_walked(profile, type);
    struct amount part = is_walked
                             ? process->totals[type]
                             : sampling_bound_part(&process->sampling, shown, (struct estimate){0});
    return (part.is_lossy ? CAVEAT_LOSSY : 0) | (part.is_incomplete ? CAVEAT_INCOMPLETE : 0) |
           (part.is_unproven ? CAVEAT_UNPROVEN : 0) | (part.is_likely ? CAVEAT_LIKELY : 0) |
           (!is_walked && process->sampling.has_unseen_frees[shown->kind] ? CAVEAT_UNSEEN_FREES
                                                                          : 0);
}

static double finite_or_zero(double number)
{
    return isfinite(number) ? number : 0;
}

/* The value, its bounds as text and its upper bound; and for a part of it, the heaviest sample that
 * may be missing and the caveats. */
static json_t *total_of(const struct profile *profile, const struct profile_process *process,
                        size_t type)
{
    const struct sample_type *shown = profile_type(profile, type);
    struct amount total = process->totals[type];
    double heaviest =
        profile_type_is_walked(profile, type) ? 0 : sampling_heaviest(&process->sampling, shown);
    return json_pack("[I, s, f, f, i]", (json_int_t)fmax(fmin(total.value, 0x1p62), -0x1p62),
                     describe_bounds(shown, total).text, finite_or_zero(total.high), heaviest,
                     caveats_of(profile, process, type));
}

json_t *page_processes(const struct profile *profile)
{
    json_t *processes = json_array();
    VEC_EACH (process, &profile->processes) {
        const struct process_info *info = &process->info;
        json_t *totals = json_array();
        for (size_t type = 0; type < profile->types.count; type++)
            json_array_append_new(totals, total_of(profile, process, type));
        json_array_append_new(processes,
                              json_pack("{s:i, s:s, s:I, s:s, s:s, s:b, s:o}", "pid", info->pid,
                                        "name", info->merged_count ? info->command : info->name,
                                        "count", (json_int_t)profile_process_weight(process),
                                        "command", describe_arguments(info), "ending",
                                        process_ending_text(info->ending).text, "hasIncident",
                                        incident_of(info) != INCIDENT_NONE, "totals", totals));
    }
    return processes;
}

json_t *page_types(const struct profile *profile)
{
    json_t *types = json_array();
    for (size_t i = 0; i < profile->types.count; i++) {
        const struct sample_type *type = profile_type(profile, i);
        char *total = describe_total(profile, i);
        json_array_append_new(
            types, json_pack("{s:s, s:s, s:s, s:s, s:f, s:f, s:b, s:o?}", "name", type->name,
                             "unit", type->unit, "title", type->title, "total", total, "high",
                             finite_or_zero(profile->totals[i].high), "widening",
                             estimate_widening(sampling_estimates_in(type)), "hasTrends",
                             profile->trends.count && type->kind == SAMPLE_LIVE &&
                                 !profile_type_is_walked(profile, i),
                             "change", change_finding(profile, i, SIZE_MAX)));
        free(total);
    }
    return types;
}

json_t *page_timeline(const struct profile *profile)
{
    json_t *points = json_array();
    VEC_EACH (point, &profile->run.timeline)
        json_array_append_new(points,
                              json_pack("[f, I, I]", (double)point->time / SECOND,
                                        (json_int_t)min_u64(point->live_bytes, INT64_MAX),
                                        (json_int_t)min_u64(point->anonymous_rss, INT64_MAX)));
    return points;
}

json_t *page_comparison(const struct profile *profile)
{
    if (!profile->comparison)
        return json_null();
    json_t *legend = json_array(), *grown = json_array(), *shrunk = json_array();
    for (size_t i = 0; i < CHANGE_LEGEND_SIZE; i++)
        json_array_append_new(legend, json_pack("[s, s]", CHANGE_LEGEND[i].text,
                                                change_color(CHANGE_LEGEND[i].example).text));
    for (int64_t rest = SHADES - 1; rest >= 0; rest--) {
        json_array_append_new(
            grown, json_string(change_color((struct node_change){rest, SHADES, true}).text));
        json_array_append_new(
            shrunk, json_string(change_color((struct node_change){SHADES, rest, true}).text));
    }
    return json_pack("{s:o, s:o, s:o, s:s}", "legend", legend, "grown", grown, "shrunk", shrunk,
                     "same", change_color((struct node_change){0}).text);
}
