#include "report/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/log.h"
#include "output/describe.h"
#include "report/findings.h"
#include "report/quality.h"
#include "report/sites.h"

#define SITES_SHOWN 10
#define say(...) log_line(LOG_NORMAL, __VA_ARGS__)

static void print_finding(const char *prefix, char *finding)
{
    if (finding)
        say("%s%s", prefix, finding);
    free(finding);
}

/* With `measure` the same as `objects`, only blocks are counted. */
static void print_total(const struct profile *profile, const char *title, enum measure measure,
                        enum measure objects, const char *remark)
{
    struct profile_amount total = profile->facts.totals[measure];
    double blocks = profile->facts.totals[objects].value;
    char in_blocks[48] = "";
    if (measure != objects)
        snprintf(in_blocks, sizeof in_blocks, " in %s%.0f block%s",
                 total.margin > 0 ? "about " : "", blocks, blocks == 1 ? "" : "s");
    say("  %-10s %s (%s)%s%s", title, describe_value(profile, measure, total.value).text,
        describe_margin(profile, measure, total.margin).text, in_blocks, remark);
}

static void print_live(const struct profile *profile, const struct run *run)
{
    const struct run_settings *settings = &run->settings;
    char *remark = xformat("%s%s%s",
                           run->processes.count > 1 ? ", summed over the processes, each at its end"
                           : settings->launched     ? ", still live"
                                                    : ", allocated since the attach and still live",
                           settings->older_than ? " after " : "",
                           settings->older_than ? units_duration(settings->older_than).text : "");
    print_total(profile, "in use", settings->without_sizes ? INUSE_OBJECTS : INUSE_SPACE,
                INUSE_OBJECTS, remark);
    free(remark);
    if (settings->without_sizes)
        return;
    if (settings->older_than)
        say("  younger    %s more is live; realloc makes a block young again",
            units_size(fmax(run->snapshot->live_space.value -
                                snapshot_total(run->snapshot, INUSE_SPACE).value,
                            0))
                .text);
    struct profile_amount peak = profile->facts.peak;
    say("  peak       %s (%s)%s", units_size(peak.value).text, describe_peak_margin(profile).text,
        run->processes.count > 1 ? " in all processes together" : "");
}

static void print_totals(const struct profile *profile, const struct run *run)
{
    print_total(profile, "allocated", run->settings.without_sizes ? ALLOC_OBJECTS : ALLOC_SPACE,
                ALLOC_OBJECTS, "");
    if (!run->settings.without_frees)
        print_live(profile, run);
    char *rates = findings_rates(run);
    say("  samples    %" PRIu64 " taken, %" PRIu64 " live; %s", run->snapshot->samples,
        run->snapshot->live_samples, rates);
    print_finding("  memory     ", findings_memory(run));
    free(rates);
}

/* The chosen measure, and what was allocated. Without a site, their titles. */
static void print_site(const struct profile *profile, const struct run *run,
                       const struct site *site)
{
    enum measure first = run->settings.type,
                 measures[] = {first, measure_is_count(first) ? ALLOC_OBJECTS : ALLOC_SPACE};
    const char *titles[] = {first == PEAK_SPACE ? "at the peak" : "in use", "allocated"};
    char cells[COUNT_OF(measures)][96] = {""};
    int width = profile->facts.totals[first].margin > 0 ? 14 : 5;
    for (size_t i = !measure_needs_frees(first); i < COUNT_OF(measures); i++) {
        struct estimate estimate = site ? site->measures[measures[i]] : (struct estimate){0};
        double margin = findings_margin(&run->rates, run->snapshot, measures[i], estimate);
        snprintf(cells[i], sizeof cells[i], "%12s %-*s",
                 site ? describe_value(profile, measures[i], estimate.value).text : titles[i],
                 width, site ? describe_margin(profile, measures[i], margin).text : "");
    }
    say("%s%s  %s", cells[0], cells[1], site ? site->text : "call site");
}

static void print_sites(const struct profile *profile, const struct run *run)
{
    struct sites sites = sites_collect(profile, run->snapshot, run->settings.type, -1);
    print_site(profile, run, NULL);
    for (size_t i = 0; i < min_u64(sites.count, SITES_SHOWN); i++)
        print_site(profile, run, &sites.items[i]);
    if (sites.count > SITES_SHOWN)
        say("    and %zu more", sites.count - SITES_SHOWN);
    sites_release(&sites);
}

/* Rounded down, so that 100% means all. */
static double percent(double share)
{
    return floor(1000 * share) / 10;
}

static void print_samples(const struct profile *profile, const struct run *run)
{
    struct quality quality = quality_measure(profile, run->snapshot);
    say("  stacks     %g%% are complete, and %g%% of frames have names",
        percent(quality.complete_stacks), percent(quality.named_frames));
    say("%s", "");
    print_sites(profile, run);
    say("%s", "");
    if (quality.cut_in)
        say("Stacks end in [truncated] where unwind information is missing: in %s.",
            quality.cut_in);
    if (quality.without_debug_info)
        say("No debug information for %s. For more names and lines, install their debug packages, "
            "or pass --debug-dir or --debuginfod.",
            quality.without_debug_info);
    quality_release(&quality);
}

void summary_print(const struct profile *profile, const struct run *run)
{
    const struct process_record *target = &run->processes.items[0];
    char others[48] = "";
    if (run->processes.count > 1)
        snprintf(others, sizeof others, " and %zu more", run->processes.count - 1);
    say("Profiled %d (%s)%s for %s: %s.", target->pid, target->name, others,
        units_duration(run->duration).text, run->ending);
    print_totals(profile, run);
    if (profile->samples.count)
        print_samples(profile, run);
    else if (findings_saw_every_call(run))
        say("No allocation was seen.");
    else
        say("No call was sampled. Profile for longer, or lower the rate: -r 1 records every call.");
    print_finding("", findings_other_growth(run));
    print_finding("", findings_blind_spot(run));
    VEC_EACH (note, &run->warnings)
        log_warning("%s", *note);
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
    say("  go tool pprof %s", quoted);
    free(quoted);
    free(argument);
}
