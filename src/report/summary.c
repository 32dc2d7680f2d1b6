#include "report/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "output/buffer.h"
#include "report/findings.h"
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

/* What stands in place of a margin for a figure without sampling error; else NULL. */
static const char *certainty(const struct snapshot *snapshot, const struct run *run,
                             enum measure measure)
{
    if (!findings_saw_every_call(run) || (measure == INUSE_SPACE && snapshot->thinned_to))
        return NULL;
    return snapshot_has_losses(snapshot) ? "lossy" : "exact";
}

static struct units_text margin_of(struct estimate estimate, const char *certain)
{
    struct units_text margin;
    snprintf(margin.text, sizeof margin.text, "%s%.20s", certain ? "" : "+/- ",
             certain ? certain : units_size(estimate_margin(estimate)).text);
    return margin;
}

static void print_finding(const char *prefix, char *finding)
{
    if (finding)
        say("%s%s", prefix, finding);
    free(finding);
}

static void print_totals(const struct profile *profile, const struct snapshot *snapshot,
                         const struct run *run)
{
    double allocated = total_of(profile, ALLOC_OBJECTS), live = total_of(profile, INUSE_OBJECTS);
    say("  allocated  %s (%s) in %.0f block%s", units_size(total_of(profile, ALLOC_SPACE)).text,
        margin_of(snapshot_total(snapshot, ALLOC_SPACE), certainty(snapshot, run, ALLOC_SPACE))
            .text,
        allocated, plural(allocated));
    say("  in use     %s (%s) in %.0f block%s, allocated since the attach and still live%s%s",
        units_size(total_of(profile, INUSE_SPACE)).text,
        margin_of(snapshot_total(snapshot, INUSE_SPACE), certainty(snapshot, run, INUSE_SPACE))
            .text,
        live, plural(live), run->older_than ? " after " : "",
        run->older_than ? units_duration(run->older_than).text : "");
    char *rates = findings_rates(snapshot, run);
    say("  samples    %" PRIu64 " taken, %" PRIu64 " live; %s", snapshot->samples,
        snapshot->live_samples, rates);
    free(rates);
    print_finding("  memory     ", findings_memory(snapshot, run));
}

static void print_truncation(const struct snapshot *snapshot)
{
    size_t truncated = 0;
    VEC_EACH (row, &snapshot->rows)
        truncated += row->truncated;
    if (truncated)
        say("  truncated  %zu of %zu stacks were cut short, and end in [truncated]", truncated,
            snapshot->rows.count);
}

static void print_sites(const struct profile *profile, const struct snapshot *snapshot,
                        const struct run *run)
{
    struct sites sites = sites_collect(profile, snapshot);
    const char *exact_live = certainty(snapshot, run, INUSE_SPACE),
               *exact_all = certainty(snapshot, run, ALLOC_SPACE);
    int width = exact_live ? 5 : 14;
    say("%12s %-*s %11s %-*s  %s", "in use", width, "", "allocated", width, "", "call site");
    for (size_t i = 0; i < min_u64(sites.count, SITES_SHOWN); i++) {
        const struct site *site = &sites.items[i];
        struct estimate live = site->measures[INUSE_SPACE], all = site->measures[ALLOC_SPACE];
        say("%12s %-*s %11s %-*s  %s", units_size(live.value).text, width,
            margin_of(live, exact_live).text, units_size(all.value).text, width,
            margin_of(all, exact_all).text, site->text);
    }
    if (sites.count > SITES_SHOWN)
        say("%*s  and %zu more", 26 + 2 * width, "", sites.count - SITES_SHOWN);
    sites_release(&sites);
}

void summary_print(const struct profile *profile, const struct snapshot *snapshot,
                   const struct run *run)
{
    say("Profiled %d (%s) for %s: %s.", run->pid, run->name, units_duration(run->duration).text,
        run->ending);
    print_totals(profile, snapshot, run);
    print_truncation(snapshot);
    say("%s", "");
    if (profile->samples.count)
        print_sites(profile, snapshot, run);
    else if (findings_saw_every_call(run))
        say("No allocation was seen.");
    else
        say("No call was sampled. Profile for longer, or lower the rate: -r 1 records every call.");
    say("%s", "");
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
