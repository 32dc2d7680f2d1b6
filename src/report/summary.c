#include "report/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/log.h"
#include "output/describe.h"
#include "output/stack_coverage.h"
#include "report/causes.h"
#include "report/growth.h"
#include "report/hints.h"
#include "report/precision.h"
#include "report/summary_budgets.h"
#include "report/summary_heap.h"
#include "report/summary_incidents.h"
#include "report/summary_processes.h"
#include "report/summary_sites.h"
#include "report/summary_threads.h"

#define say(...) log_line(LOG_NORMAL, __VA_ARGS__)

/* Frees the text, which may be NULL. Returns whether there was any. */
static bool print_if_any(const char *prefix, char *text)
{
    if (!text)
        return false;
    say("%s%s", prefix, text);
    free(text);
    return true;
}

/* Gives the bytes and the blocks, or only the blocks if sizes are unknown. */
static void print_total(const struct profile *profile, enum sample_type_id bytes,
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
    say("  %-10s %s (%s)%s%s", type->title, describe_value(type, total.value).text,
        describe_bounds(type, total).text, in_blocks, remark);
}

static void print_live(const struct profile *profile)
{
    const struct run_info *run = &profile->run;
    bool has_several = profile->processes.count > 1;
    char *remark = xformat("%s%s%s",
                           has_several     ? ", the sum of what was live as each process ended"
                           : run->launched ? ", still live"
                                           : ", allocated since the attach and still live",
                           run->older_than ? ", counting only blocks older than " : "",
                           run->older_than ? units_duration(run->older_than).text : "");
    print_total(profile, INUSE_SPACE, INUSE_OBJECTS, remark);
    free(remark);
    if (!run->has_sizes)
        return;
    double younger = profile->sampling.live.space.value - profile_total(profile, INUSE_SPACE).value;
    if (run->older_than)
        say("  younger    %s more is live", units_size(fmax(younger, 0)).text);
    say("  peak       %s (%s)%s", units_size(profile->peak.value).text,
        describe_peak_bounds(profile).text, has_several ? " in all processes together" : "");
}

static void print_totals(const struct profile *profile)
{
    print_total(profile, ALLOC_SPACE, ALLOC_OBJECTS, "");
    if (profile->run.has_frees)
        print_live(profile);
    char *rates = precision_describe_rates(&profile->sampling);
    say("  samples    %" PRIu64 " taken, %" PRIu64 " live; %s", profile->sampling.samples,
        profile->sampling.live_samples, rates);
    print_if_any("  memory     ", growth_describe(profile));
    summary_print_threads(profile);
    free(rates);
}

/* Rounded down, so that 100% means all. */
static double percent(double share)
{
    return floor(1000 * share) / 10;
}

/* Returns whether it ended with a remark, and not with a blank line. */
static bool print_samples(const struct profile *profile)
{
    struct stack_coverage coverage = stack_coverage_measure(profile);
    say("  stacks     %g%% are complete, and %g%% of frames have names",
        percent(coverage.complete_stacks), percent(coverage.named_frames));
    say("%s", "");
    summary_print_sites(profile);
    say("%s", "");
    if (coverage.without_unwind_info)
        say("Stacks end in [truncated] where unwind information is missing: in %s.",
            coverage.without_unwind_info);
    if (coverage.without_debug_info)
        say("No debug information for %s. For more names and lines, install their debug packages, "
            "or pass --debug-dir or --debuginfod.",
            coverage.without_debug_info);
    bool has_remark = coverage.without_unwind_info || coverage.without_debug_info;
    stack_coverage_release(&coverage);
    return has_remark;
}

static bool has_sampled_stacks(const struct profile *profile)
{
    VEC_EACH (sample, &profile->samples) {
        if (sample->row)
            return true;
    }
    return false;
}

void summary_print_warnings(const struct profile *profile)
{
    VEC_EACH (warning, &profile->run.warnings)
        log_warning("%s", *warning);
}

void summary_print(const struct profile *profile)
{
    const struct process_info *target = &profile->processes.items[0].info;
    const struct run_info *run = &profile->run;
    char others[48] = "";
    if (profile->processes.count > 1)
        snprintf(others, sizeof others, " and %zu more", profile->processes.count - 1);
    say("Profiled %d (%s)%s for %s: %s.", target->pid, target->name, others,
        units_duration(run->duration).text, run->end_reason);
    if (causes_print(profile))
        say("%s", "");
    print_totals(profile);
    bool has_remark = true;
    if (has_sampled_stacks(profile))
        has_remark = print_samples(profile);
    else if (sampling_chose_every_call(&profile->sampling))
        say("No allocation was seen%s.",
            target->causes.parts[CAUSE_MAPPINGS] >= (1 << 20) ? ", only mappings" : "");
    else
        say("No call was sampled. Profile for longer, or lower the rate: -r 1 records every call.");
    has_remark |= print_if_any("", precision_describe_blind_spot(profile));
    has_remark |= hints_print(profile);
    summary_print_heap(profile, has_remark);
    summary_print_warnings(profile);
    summary_print_processes(profile);
    summary_print_incidents(profile);
    summary_print_budgets(profile);
}

static char *shell_quote(const char *word)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:=@_";
    if (!word[strspn(word, plain)])
        return xstring(word);
    struct buffer quoted = {0};
    buffer_append(&quoted, "'", 1);
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            buffer_append(&quoted, "'\\''", 4);
        else
            buffer_append(&quoted, at, 1);
    }
    buffer_append(&quoted, "'", sizeof "'");
    return (char *)quoted.items;
}

void summary_print_file(const char *path, bool with_command)
{
    if (!with_command) {
        say("Wrote %s.", path);
        return;
    }
    /* pprof would take these for an option, or for a server's address. */
    bool ambiguous = path[0] == '-' || path[strcspn(path, ":/")] == ':';
    char *argument = xformat("%s%s", ambiguous ? "./" : "", path);
    char *quoted = shell_quote(argument);
    say("Wrote %s. Open it with:", path);
    say("  cmemprof-attach report %s", quoted);
    say("  go tool pprof %s", quoted);
    free(quoted);
    free(argument);
}
