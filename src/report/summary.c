#include "report/summary.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/log.h"
#include "output/describe.h"
#include "output/stack_coverage.h"
#include "report/growth.h"
#include "report/precision.h"
#include "report/sites.h"
#include "report/summary_budgets.h"
#include "report/summary_heap.h"
#include "report/summary_processes.h"

#define SITES_SHOWN 10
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
        say("  younger    %s more is live; realloc makes a block young again",
            units_size(fmax(younger, 0)).text);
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
    free(rates);
}

/* A column of the table of sites: a value, and beside it its bounds. */
struct column {
    size_t type;
    int bounds_width;
};

/* Parentheses set a range off from the value before it. */
static struct bounds_text bounds_in_table(const struct sample_type *type, struct amount amount)
{
    struct bounds_text text = describe_bounds(type, amount), enclosed;
    snprintf(enclosed.text, sizeof enclosed.text, "(%.90s)", text.text);
    return isdigit((unsigned char)text.text[0]) ? enclosed : text;
}

static struct column column_of(const struct profile *profile, size_t type, const site_list *sites)
{
    size_t width = 0;
    for (size_t i = 0; i < min_u64(sites->count, SITES_SHOWN); i++) {
        struct amount amount = sites->items[i].totals[type];
        width = max_u64(width, strlen(bounds_in_table(profile_type(profile, type), amount).text));
    }
    return (struct column){type, (int)width};
}

/* The root that holds the most of the site's blocks, or NULL. */
static const char *holder_of(const struct profile *profile, const struct site *site)
{
    VEC_EACH (held, &profile->held_sites) {
        if (held->holder && strcmp(profile_string(profile, held->location), site->text) == 0)
            return profile_string(profile, held->holder);
    }
    return NULL;
}

/* Without a site, the table's heading. */
static void print_site(const struct profile *profile, const struct column columns[2],
                       const struct site *site)
{
    char cells[2][160] = {""};
    for (size_t i = columns[0].type == columns[1].type; i < COUNT_OF(cells); i++) {
        const struct sample_type *type = profile_type(profile, columns[i].type);
        struct amount amount = site ? site->totals[columns[i].type] : (struct amount){0};
        snprintf(cells[i], sizeof cells[i], "%12s %-*s",
                 site ? describe_value(type, amount.value).text : type->title,
                 columns[i].bounds_width, site ? bounds_in_table(type, amount).text : "");
    }
    const char *holder = site ? holder_of(profile, site) : NULL;
    say("%s%s  %s%s%s", cells[0], cells[1], site ? site->text : "call site",
        holder ? ", held by " : "", holder ? holder : "");
}

/* Leaks have a list of their own. */
static size_t type_of_table(const struct profile *profile)
{
    const struct sample_type *type = profile_type(profile, profile->default_type);
    size_t in_use =
        profile_find_type(profile, sample_type_is_in_bytes(type) ? INUSE_SPACE : INUSE_OBJECTS);
    return type->is_of_leaks && in_use != NO_TYPE ? in_use : profile->default_type;
}

static void drop_stackless_leaks(site_list *sites)
{
    for (size_t i = sites->count; i-- > 0;) {
        if (strcmp(sites->items[i].text, UNREACHABLE_NAME) != 0)
            continue;
        site_release(&sites->items[i]);
        VEC_CLOSE_GAP(sites, i);
    }
}

/* Gives the default type, and what was allocated, in the same unit. */
static void print_sites(const struct profile *profile)
{
    size_t first = type_of_table(profile);
    bool in_bytes = sample_type_is_in_bytes(profile_type(profile, first));
    size_t second = profile_find_type(profile, in_bytes ? ALLOC_SPACE : ALLOC_OBJECTS);
    site_list sites = sites_collect(profile, first, ALL_PROCESSES);
    drop_stackless_leaks(&sites);
    struct column columns[] = {column_of(profile, first, &sites),
                               column_of(profile, second, &sites)};
    print_site(profile, columns, NULL);
    for (size_t i = 0; i < min_u64(sites.count, SITES_SHOWN); i++)
        print_site(profile, columns, &sites.items[i]);
    if (sites.count > SITES_SHOWN)
        say("    and %zu more", sites.count - SITES_SHOWN);
    sites_release(&sites);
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
    print_sites(profile);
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
    print_totals(profile);
    bool has_remark = true;
    if (has_sampled_stacks(profile))
        has_remark = print_samples(profile);
    else if (sampling_chose_every_call(&profile->sampling))
        say("No allocation was seen.");
    else
        say("No call was sampled. Profile for longer, or lower the rate: -r 1 records every call.");
    has_remark |= print_if_any("", growth_explain_rest(profile));
    has_remark |= print_if_any("", precision_describe_blind_spot(profile));
    summary_print_heap(profile, has_remark);
    summary_print_warnings(profile);
    summary_print_processes(profile);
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
    say("  go tool pprof %s", quoted);
    free(quoted);
    free(argument);
}
