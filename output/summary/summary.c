#include "output/summary/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "output/describe.h"
#include "output/stack_coverage.h"
#include "output/summary/budgets.h"
#include "output/summary/causes.h"
#include "output/summary/growth.h"
#include "output/summary/heap.h"
#include "output/summary/incidents.h"
#include "output/summary/precision.h"
#include "output/summary/processes.h"
#include "output/summary/sites.h"
#include "output/summary/threads.h"
#include "output/summary/waiting.h"

/* Frees the text, which may be NULL. */
static void add_if_any(summary_lines *out, const char *prefix, char *text)
{
    if (text)
        summary_say(out, "%s%s", prefix, text);
    free(text);
}

/* Gives the bytes and the blocks, or only the blocks if sizes are unknown. */
static void add_total(summary_lines *out, const struct profile *profile, enum sample_type_id bytes,
                      enum sample_type_id objects, const char *remark)
{
    enum sample_type_id shown = profile->run.has_sizes ? bytes : objects;
    const struct sample_type *type = &SAMPLE_TYPES[shown];
    struct amount total = profile_total(profile, shown);
    double blocks = profile_total(profile, objects).value;
    char in_blocks[48] = "";
    if (profile->run.has_sizes)
        snprintf(in_blocks, sizeof in_blocks, " in %s%.0f block%s",
                 amount_is_sampled(total) ? "about " : "", blocks, blocks == 1 ? "" : "s");
    summary_say(out, "  %-10s %s (%s)%s%s", type->title, describe_value(type, total.value).text,
                describe_bounds(type, total).text, in_blocks, remark);
}

char *summary_describe_live(const struct profile *profile)
{
    const struct run_info *run = &profile->run;
    bool has_several = profile->processes.count > 1;
    return xformat("%s%s%s",
                   has_several     ? ", the sum of what was live as each process ended"
                   : run->launched ? ", still live"
                                   : ", allocated since the attach and still live",
                   run->older_than ? ", counting only blocks older than " : "",
                   run->older_than ? units_duration(run->older_than).text : "");
}

static void add_live(summary_lines *out, const struct profile *profile)
{
    const struct run_info *run = &profile->run;
    bool has_several = profile->processes.count > 1;
    char *remark = summary_describe_live(profile);
    add_total(out, profile, INUSE_SPACE, INUSE_OBJECTS, remark);
    free(remark);
    if (!run->has_sizes)
        return;
    double younger = profile->sampling.live.space.value - profile_total(profile, INUSE_SPACE).value;
    if (run->older_than)
        summary_say(out, "  younger    %s more is live", units_size(fmax(younger, 0)).text);
    summary_say(out, "  peak       %s (%s)%s", units_size(profile->peak.value).text,
                describe_peak_bounds(profile).text,
                has_several ? " in all processes together" : "");
}

static void add_totals(summary_lines *out, const struct profile *profile)
{
    add_total(out, profile, ALLOC_SPACE, ALLOC_OBJECTS, "");
    if (profile->run.has_frees)
        add_live(out, profile);
    char *rates = precision_describe_rates(&profile->sampling);
    summary_say(out, "  samples    %" PRIu64 " taken, %" PRIu64 " live; %s",
                profile->sampling.samples, profile->sampling.live_samples, rates);
    add_if_any(out, "  memory     ", growth_describe(profile));
    summary_add_threads(out, profile);
    free(rates);
}

/* Rounded down, so that 100% means all. */
static double percent(double share)
{
    return floor(1000 * share) / 10;
}

static void add_samples(summary_lines *out, const struct profile *profile)
{
    struct stack_coverage coverage = stack_coverage_measure(profile);
    summary_say(out, "  stacks     %g%% are complete, and %g%% of frames have names",
                percent(coverage.complete_stacks), percent(coverage.named_frames));
    stack_coverage_release(&coverage);
    summary_say(out, "%s", "");
    summary_add_sites(out, profile);
    summary_say(out, "%s", "");
}

static void add_coverage(summary_lines *out, const struct profile *profile)
{
    struct stack_coverage coverage = stack_coverage_measure(profile);
    if (coverage.without_unwind_info)
        summary_say(out, "Stacks end in [truncated] where unwind information is missing: in %s.",
                    coverage.without_unwind_info);
    if (coverage.without_debug_info)
        summary_say(
            out,
            "No debug information for %s. For more names and lines, install their debug packages, "
            "or pass --debug-dir or --debuginfod.",
            coverage.without_debug_info);
    stack_coverage_release(&coverage);
}

static bool has_sampled_stacks(const struct profile *profile)
{
    VEC_EACH (sample, &profile->samples) {
        if (sample->row)
            return true;
    }
    return false;
}

static void add_caveats(summary_lines *out, const struct profile *profile)
{
    const struct process_info *target = &profile->processes.items[0].info;
    if (has_sampled_stacks(profile))
        add_coverage(out, profile);
    else if (sampling_chose_every_call(&profile->sampling))
        summary_say(out, "No allocation was seen%s.",
                    target->causes.parts[CAUSE_MAPPINGS] >= (1 << 20) ? ", only mappings" : "");
    else
        summary_say(
            out,
            "No call was sampled. Profile for longer, or lower the rate: -r 1 records every call.");
    add_if_any(out, "", precision_describe_blind_spot(profile));
    VEC_EACH (hint, &profile->hints)
        summary_say(out, "%s", profile_string(profile, *hint));
}

void summary_add_warnings(summary_lines *out, const struct profile *profile)
{
    VEC_EACH (warning, &profile->run.warnings)
        summary_add(out, LINE_WARNING, "%s", *warning);
}

struct summary_passages summary_passages_find(const struct profile *profile)
{
    struct summary_passages passages = {0};
    summary_add_causes(&passages.causes, profile);
    if (summary_applies(profile))
        add_caveats(&passages.caveats, profile);
    if (profile->run.checks_leaks && !profile->run.is_inspection)
        summary_put_leaks(&passages.leaks, profile);
    return passages;
}

void summary_passages_release(struct summary_passages *passages)
{
    summary_lines_release(&passages->causes);
    summary_lines_release(&passages->caveats);
    VEC_FREE(&passages->leaks);
}

void summary_add_around(summary_lines *out, const struct profile *profile,
                        const struct summary_passages *passages)
{
    const struct process_info *target = &profile->processes.items[0].info;
    const struct run_info *run = &profile->run;
    char others[48] = "";
    if (profile->processes.count > 1)
        snprintf(others, sizeof others, " and %zu more", profile_count_processes(profile) - 1);
    summary_say(out, "Profiled %d (%s)%s for %s: %s.", target->pid, target->name, others,
                units_duration(run->duration).text, run->end_reason);
    summary_add_lines(out, &passages->causes);
    if (passages->causes.count)
        summary_say(out, "%s", "");
    add_totals(out, profile);
    if (has_sampled_stacks(profile))
        add_samples(out, profile);
    summary_add_lines(out, &passages->caveats);
    add_if_any(out, "", waiting_describe(run));
    summary_add_heap(out, profile, &passages->leaks);
    summary_add_warnings(out, profile);
    summary_add_processes(out, profile);
    summary_add_incidents(out, profile);
    summary_add_budgets(out, profile);
}

void summary_add_all(summary_lines *out, const struct profile *profile)
{
    struct summary_passages passages = summary_passages_find(profile);
    summary_add_around(out, profile, &passages);
    summary_passages_release(&passages);
}

bool summary_applies(const struct profile *profile)
{
    return !profile->run.is_inspection && !profile->run.is_thread_dump &&
           !profile->sampling.lacks_errors;
}
