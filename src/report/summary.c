#include "report/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"
#include "output/buffer.h"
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

/* Two standard errors, or nothing for an exact figure. */
static struct units_text margin_of(const struct snapshot *snapshot, enum measure measure)
{
    struct units_text margin = {""};
    double variance = snapshot_total(snapshot, measure).variance;
    if (variance > 0)
        snprintf(margin.text, sizeof margin.text, " (+/- %.20s)",
                 units_size(2 * sqrt(variance)).text);
    return margin;
}

static void print_totals(const struct profile *profile, const struct snapshot *snapshot,
                         const struct run *run)
{
    double allocated = total_of(profile, ALLOC_OBJECTS), live = total_of(profile, INUSE_OBJECTS);
    say("  allocated  %s%s in %.0f block%s", units_size(total_of(profile, ALLOC_SPACE)).text,
        margin_of(snapshot, ALLOC_SPACE).text, allocated, plural(allocated));
    say("  in use     %s%s in %.0f block%s, allocated since the attach and still live",
        units_size(total_of(profile, INUSE_SPACE)).text, margin_of(snapshot, INUSE_SPACE).text,
        live, plural(live));
    say("  samples    %" PRIu64 " taken, %" PRIu64 " live; %s%s", snapshot->samples,
        snapshot->live_samples, run->rate == 1 ? "every call was recorded" : "about one for each ",
        run->rate == 1 ? "" : units_size((double)run->rate).text);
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

static void print_sites(const struct profile *profile)
{
    struct sites sites = sites_collect(profile);
    say("%12s %11s  %s", "in use", "allocated", "call site");
    for (size_t i = 0; i < min_u64(sites.count, SITES_SHOWN); i++) {
        const struct site *site = &sites.items[i];
        say("%12s %11s  %s", units_size(site->values[INUSE_SPACE]).text,
            units_size(site->values[ALLOC_SPACE]).text, site->text);
    }
    if (sites.count > SITES_SHOWN)
        say("%24s  and %zu more", "", sites.count - SITES_SHOWN);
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
        print_sites(profile);
    else if (run->rate == 1)
        say("No allocation was seen.");
    else
        say("No call was sampled. Profile for longer, or lower the rate: -r 1 records every call.");
    say("%s", "");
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
