#include "report/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "output/buffer.h"
#include "report/findings.h"
#include "report/quality.h"
#include "report/sites.h"

#define SITES_SHOWN 10
#define say(...) log_line(LOG_NORMAL, __VA_ARGS__)

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

/* Of the rounded values, so that it agrees with the file. */
static double total_of(const struct profile *profile, enum measure measure)
{
    double total = 0;
    VEC_EACH (sample, &profile->samples)
        total += (double)sample->values[measure];
    return total;
}

struct summary {
    const struct profile *profile;
    const struct snapshot *snapshot;
    const struct run *run;
    enum measure live, all; /* bytes, unless there are no sizes */
};

static struct units_text amount(enum measure measure, double value)
{
    struct units_text text;
    snprintf(text.text, sizeof text.text, "%.0f", value);
    return measure == ALLOC_OBJECTS || measure == INUSE_OBJECTS ? text : units_size(value);
}

static struct units_text margin_of(const struct summary *summary, enum measure measure,
                                   struct estimate estimate)
{
    struct units_text margin;
    if (findings_coarsest(summary->snapshot, summary->run, measure) == 1)
        snprintf(margin.text, sizeof margin.text,
                 snapshot_has_losses(summary->snapshot) ? "lossy" : "exact");
    else
        snprintf(
            margin.text, sizeof margin.text, "+/- %.20s",
            amount(measure, findings_margin(summary->snapshot, summary->run, measure, estimate))
                .text);
    return margin;
}

static void print_finding(const char *prefix, char *finding)
{
    if (finding)
        say("%s%s", prefix, finding);
    free(finding);
}

static void print_total(const struct summary *summary, const char *title, enum measure measure,
                        enum measure objects, const char *remark)
{
    double blocks = total_of(summary->profile, objects);
    char in_blocks[48] = "";
    if (measure != objects)
        snprintf(in_blocks, sizeof in_blocks, " in %s%.0f block%s",
                 findings_coarsest(summary->snapshot, summary->run, measure) > 1 ? "about " : "",
                 blocks, plural(blocks));
    say("  %-10s %s (%s)%s%s", title, amount(measure, total_of(summary->profile, measure)).text,
        margin_of(summary, measure, snapshot_total(summary->snapshot, measure)).text, in_blocks,
        remark);
}

static void print_totals(const struct summary *summary)
{
    const struct snapshot *snapshot = summary->snapshot;
    const struct run *run = summary->run;
    char *remark =
        xformat(", allocated since the attach and still live%s%s", run->older_than ? " after " : "",
                run->older_than ? units_duration(run->older_than).text : "");
    print_total(summary, "allocated", summary->all, ALLOC_OBJECTS, "");
    if (!run->without_frees)
        print_total(summary, "in use", summary->live, INUSE_OBJECTS, remark);
    if (run->older_than && !run->without_frees && !run->without_sizes)
        say("  younger    %s more is live; realloc makes a block young again",
            units_size(
                fmax(snapshot->live_space.value - snapshot_total(snapshot, INUSE_SPACE).value, 0))
                .text);
    char *rates = findings_rates(snapshot, run);
    say("  samples    %" PRIu64 " taken, %" PRIu64 " live; %s", snapshot->samples,
        snapshot->live_samples, rates);
    print_finding("  memory     ", findings_memory(snapshot, run));
    free(rates);
    free(remark);
}

static void print_site(const struct summary *summary, const struct site *site)
{
    enum measure measures[] = {summary->live, summary->all};
    const char *titles[] = {"in use", "allocated"};
    char cells[COUNT_OF(measures)][96] = {""};
    int width = findings_coarsest(summary->snapshot, summary->run, INUSE_SPACE) == 1 ? 5 : 14;
    for (size_t i = summary->run->without_frees; i < COUNT_OF(measures); i++) {
        struct estimate estimate = site ? site->measures[measures[i]] : (struct estimate){0};
        snprintf(cells[i], sizeof cells[i], "%12s %-*s",
                 site ? amount(measures[i], estimate.value).text : titles[i], width,
                 site ? margin_of(summary, measures[i], estimate).text : "");
    }
    say("%s%s  %s", cells[0], cells[1], site ? site->text : "call site");
}

static void print_sites(const struct summary *summary)
{
    struct sites sites = sites_collect(summary->profile, summary->snapshot);
    print_site(summary, NULL);
    for (size_t i = 0; i < min_u64(sites.count, SITES_SHOWN); i++)
        print_site(summary, &sites.items[i]);
    if (sites.count > SITES_SHOWN)
        say("    and %zu more", sites.count - SITES_SHOWN);
    sites_release(&sites);
}

/* Rounded down, so that 100% means all. */
static double percent(double share)
{
    return floor(1000 * share) / 10;
}

static void print_samples(const struct summary *summary)
{
    struct quality quality = quality_measure(summary->profile, summary->snapshot);
    say("  stacks     %g%% are complete, and %g%% of frames have names",
        percent(quality.complete_stacks), percent(quality.named_frames));
    say("%s", "");
    print_sites(summary);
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

void summary_print(const struct profile *profile, const struct snapshot *snapshot,
                   const struct run *run)
{
    struct summary summary = {profile, snapshot, run,
                              run->without_sizes ? INUSE_OBJECTS : INUSE_SPACE,
                              run->without_sizes ? ALLOC_OBJECTS : ALLOC_SPACE};
    say("Profiled %d (%s) for %s: %s.", run->pid, run->name, units_duration(run->duration).text,
        run->ending);
    print_totals(&summary);
    if (profile->samples.count)
        print_samples(&summary);
    else if (findings_saw_every_call(run))
        say("No allocation was seen.");
    else
        say("No call was sampled. Profile for longer, or lower the rate: -r 1 records every call.");
    print_finding("", findings_other_growth(snapshot, run));
    print_finding("", findings_blind_spot(snapshot, run));
    VEC_EACH (note, &run->notes)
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

void summary_print_file(const char *path)
{
    /* pprof would take these for an option, or for a server's address. */
    bool ambiguous = path[0] == '-' || path[strcspn(path, ":/")] == ':';
    char *argument = xformat("%s%s", ambiguous ? "./" : "", path);
    char *quoted = shell_quote(argument);
    say("Wrote %s. Open it with:", path);
    say("  go tool pprof %s", quoted);
    free(quoted);
    free(argument);
}
