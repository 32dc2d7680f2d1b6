#include "output/summary/causes.h"

#include "base/buffer.h"
#include "base/units.h"
#include "output/site_ranking.h"

/* Growth below these is normal for any process, and for the start of any program. */
#define NOTABLE_GROWTH (2 << 20)
#define NOTABLE_START (8 << 20)

/* A cause or a site is shown if it has at least this share of the growth. */
#define LEAST_SHARE 0.01

#define SITES_SHOWN 3

/* The process whose growth is explained. */
struct grower {
    const struct profile *profile;
    int index;
    struct growth_causes causes;
    int64_t gain;                         /* its growth, or its largest part if others hide that */
    enum growth_cause order[CAUSE_COUNT]; /* the largest first */
};

/* The code that a launched program loads is no growth. */
static struct growth_causes growth_of(const struct profile *profile,
                                      const struct profile_process *process)
{
    struct growth_causes causes = process->info.causes;
    if (profile->run.launched) {
        causes.total -= causes.parts[CAUSE_CODE];
        causes.parts[CAUSE_CODE] = 0;
    }
    return causes;
}

/* What the program has freed, and its allocator keeps, has added nothing to the RSS. */
static int64_t weight_of(const struct growth_causes *causes, enum growth_cause cause)
{
    bool is_offset = cause == CAUSE_ALLOCATOR && causes->parts[CAUSE_BLOCKS] < 0;
    return causes->parts[cause] + (is_offset ? causes->parts[CAUSE_BLOCKS] : 0);
}

static int by_weight(const void *left, const void *right, void *causes)
{
    int64_t a = weight_of(causes, *(const enum growth_cause *)left),
            b = weight_of(causes, *(const enum growth_cause *)right);
    return (a < b) - (a > b);
}

static int64_t gain_of(const struct profile *profile, const struct growth_causes *causes)
{
    if (causes->total >= (profile->run.launched ? NOTABLE_START : NOTABLE_GROWTH))
        return causes->total;
    int64_t most = 0;
    for (enum growth_cause cause = 0; cause < CAUSE_REST; cause++)
        most = weight_of(causes, cause) > most ? weight_of(causes, cause) : most;
    return most >= NOTABLE_START ? most : 0;
}

static bool find_grower(const struct profile *profile, struct grower *grower)
{
    *grower = (struct grower){.profile = profile};
    VEC_EACH (process, &profile->processes) {
        struct growth_causes causes = growth_of(profile, process);
        if (causes.known && gain_of(profile, &causes) > grower->gain) {
            grower->gain = gain_of(profile, &causes);
            grower->index = (int)(process - profile->processes.items);
            grower->causes = causes;
        }
    }
    for (enum growth_cause cause = 0; cause < CAUSE_COUNT; cause++)
        grower->order[cause] = cause;
    qsort_r(grower->order, CAUSE_COUNT, sizeof *grower->order, by_weight, &grower->causes);
    return grower->gain > 0;
}

static const char *title_of(const struct grower *grower, enum growth_cause cause)
{
    static const char *const TITLES[CAUSE_COUNT] = {
        [CAUSE_BLOCKS] = "live blocks",
        [CAUSE_MAPPINGS] = "new mappings",
        [CAUSE_THREAD_STACKS] = "thread stacks",
        [CAUSE_ALLOCATOR] = "memory that the allocator keeps, free or for itself",
        [CAUSE_OLDER_MAPPINGS] = "older mappings that were touched",
        [CAUSE_HUGE_PAGES] = "the empty parts of huge pages",
        [CAUSE_CODE] = "the code of the program and its libraries",
        [CAUSE_REST] = "the rest, which has no known cause",
    };
    if (cause == CAUSE_OLDER_MAPPINGS && grower->causes.parts[cause] < 0)
        return "older mappings that were unmapped or given back";
    if (cause == CAUSE_ALLOCATOR && !grower->causes.was_walked && grower->causes.had_run)
        return "memory that the allocator keeps, or older blocks that were touched";
    return TITLES[cause];
}

static bool is_shown(const struct grower *grower, double bytes)
{
    return fabs(bytes) >= LEAST_SHARE * (double)grower->gain;
}

/* ---- Sites */

struct part {
    char *text;
    double bytes;
    bool is_estimate;
};

typedef VEC(struct part) part_list;

static bool has_cause(const struct profile_sample *sample, const void *cause)
{
    return sample->is_mapping && sample->cause == *(const enum growth_cause *)cause;
}

static void add_mapping_sites(const struct grower *grower, enum growth_cause cause,
                              part_list *parts)
{
    const struct profile *profile = grower->profile;
    size_t type = profile_find_type(profile, RESIDENT_SPACE);
    if (type == NO_TYPE)
        return;
    site_list sites = sites_collect_if(profile, type, grower->index, has_cause, &cause);
    VEC_EACH (site, &sites) {
        if (parts->count == SITES_SHOWN || !is_shown(grower, site->totals[type].value))
            break;
        struct part *part =
            VEC_PUSH(parts, {xstring(site->text), .bytes = site->totals[type].value});
        VEC_EACH (index, &site->samples)
            part->is_estimate |= profile->samples.items[*index].values[type].variance > 0;
    }
    sites_release(&sites);
}

static bool is_turnover(const struct profile *profile, const struct site *site)
{
    VEC_EACH (trend, &profile->trends) {
        if (strcmp(profile_string(profile, trend->site), site->text) == 0)
            return trend->mark == TREND_TURNOVER;
    }
    return false;
}

/* Trends are of all processes together, so of several, this goes by the grower's own samples. The
 * part has no text if there is no such site. */
static struct part find_block_site(const struct grower *grower)
{
    const struct profile *profile = grower->profile;
    struct part part = {.is_estimate = amount_is_sampled(profile_total(profile, INUSE_SPACE))};
    if (profile->processes.count == 1) {
        const struct site_trend *trend = sites_most_growth(profile);
        part.text = trend ? xstring(profile_string(profile, trend->site)) : NULL;
        part.bytes = trend ? trend->growth + trend->doubtful : 0;
        return part;
    }
    size_t type = profile_find_type(profile, RESIDENT_SPACE);
    type = type == NO_TYPE ? profile_find_type(profile, INUSE_SPACE) : type;
    if (type == NO_TYPE)
        return part;
    site_list sites = sites_collect_blocks(profile, type, grower->index);
    for (size_t i = 0; i < sites.count && !part.text; i++) {
        if (!is_turnover(profile, &sites.items[i]))
            part = (struct part){xstring(sites.items[i].text), sites.items[i].totals[type].value,
                                 part.is_estimate};
    }
    sites_release(&sites);
    return part;
}

/* The table of call sites has the other sites. */
static void add_block_sites(const struct grower *grower, part_list *parts)
{
    const struct profile *profile = grower->profile;
    double all = (double)grower->causes.parts[CAUSE_BLOCKS];
    double older = all - (double)grower->causes.new_blocks_high;
    struct part site = find_block_site(grower);
    double newest = site.bytes = fmin(site.bytes, all);
    if (newest > 0 && is_shown(grower, newest))
        VEC_PUSH(parts, site);
    else
        free(site.text);
    if (older <= 0 || !is_shown(grower, older))
        return;
    struct part part = {xstring(profile->processes.items[grower->index].sampling.has_unseen_calls
                                    ? "[blocks that were not seen]"
                                    : "[older blocks, touched for the first time]"),
                        older, true};
    VEC_PUSH(parts, part);
    if (older > newest) {
        parts->items[parts->count - 1] = parts->items[0];
        parts->items[0] = part;
    }
}

/* The largest first. */
static part_list list_parts(const struct grower *grower, enum growth_cause cause)
{
    part_list parts = {0};
    if (grower->causes.parts[cause] <= 0)
        return parts;
    if (cause == CAUSE_BLOCKS)
        add_block_sites(grower, &parts);
    else
        add_mapping_sites(grower, cause, &parts);
    double replaced = cause == CAUSE_MAPPINGS ? (double)grower->causes.replaced_mappings : 0;
    if (is_shown(grower, replaced))
        VEC_PUSH(&parts, {xstring("[older mappings whose place they took]"), .bytes = -replaced});
    return parts;
}

static void parts_release(part_list *parts)
{
    VEC_EACH (part, parts)
        free(part->text);
    VEC_FREE(parts);
}

/* ---- Text */

/* What the figure of the leading cause may hide, or what to do about it; or NULL. */
static const char *find_caveat(const struct grower *grower)
{
    const struct growth_causes *causes = &grower->causes;
    const struct profile *profile = grower->profile;
    enum growth_cause cause = grower->order[0];
    bool is_by_samples = !causes->was_walked && (cause == CAUSE_ALLOCATOR || cause == CAUSE_REST);
    if (is_by_samples && profile->processes.items[grower->index].sampling.has_unseen_calls)
        return "That may be allocations that were not seen.";
    if (is_by_samples && causes->new_blocks_high >= causes->total / 2)
        return causes->total < (100 << 20)
                   ? "The samples are too coarse to tell that from live blocks: give a --rate such "
                     "as 64K."
                   : "The samples are too coarse to tell that from live blocks: give a --rate such "
                     "as 1M.";
    if (cause == CAUSE_HUGE_PAGES)
        return "The kernel fills a whole huge page at its first touch: turn transparent huge pages "
               "off for this memory.";
    return NULL;
}

static char *describe(const struct grower *grower)
{
    const struct profile *profile = grower->profile;
    const struct process_info *info = &profile->processes.items[grower->index].info;
    enum growth_cause cause = grower->order[0];
    struct buffer text = {0};
    if (profile->processes.count > 1)
        buffer_printf(&text, "The RSS of %d (%s)", info->pid, info->name);
    else
        buffer_printf(&text, "RSS");
    const struct growth_causes *causes = &grower->causes;
    const char *besides = profile->run.launched ? " besides code" : "";
    if (grower->gain == causes->total)
        buffer_printf(&text, " grew by %s%s, %s in %s", units_size((double)causes->total).text,
                      besides, causes->parts[cause] > causes->total / 2 ? "mostly" : "above all",
                      title_of(grower, cause));
    else
        buffer_printf(&text, " changed by %s%s, but gained %s in %s",
                      units_size((double)causes->total).text, besides,
                      units_size((double)causes->parts[cause]).text, title_of(grower, cause));
    /* A site with no more than the older mappings that were replaced may be mere turnover. */
    part_list parts = list_parts(grower, cause);
    double replaced = cause == CAUSE_MAPPINGS ? (double)causes->replaced_mappings : 0;
    if (parts.count && parts.items[0].bytes - replaced > LEAST_SHARE * (double)grower->gain)
        buffer_printf(&text, ", led by %s", parts.items[0].text);
    parts_release(&parts);
    const char *caveat = find_caveat(grower);
    buffer_printf(&text, ".%s%s", caveat ? " " : "", caveat ? caveat : "");
    return buffer_finish(&text);
}

char *causes_describe(const struct profile *profile)
{
    struct grower grower;
    return find_grower(profile, &grower) ? describe(&grower) : NULL;
}

static void add_cause(summary_lines *out, const struct grower *grower, enum growth_cause cause)
{
    double bytes = (double)grower->causes.parts[cause];
    char *change = xformat("%s%s", bytes > 0 ? "+" : "", units_size(bytes).text);
    summary_say(out, "%12s  %s", change, title_of(grower, cause));
    free(change);
    part_list parts = list_parts(grower, cause);
    VEC_EACH (part, &parts) {
        char *size =
            xformat("%s%s", part->is_estimate ? "about " : "", units_size(part->bytes).text);
        summary_say(out, "%24s  %s", size, part->text);
        free(size);
    }
    parts_release(&parts);
}

void summary_add_causes(summary_lines *out, const struct profile *profile)
{
    struct grower grower;
    if (!find_grower(profile, &grower))
        return;
    char *sentence = describe(&grower);
    summary_say(out, "%s", sentence);
    free(sentence);
    for (size_t i = 0; i < CAUSE_COUNT; i++) {
        if (is_shown(&grower, (double)grower.causes.parts[grower.order[i]]))
            add_cause(out, &grower, grower.order[i]);
    }
    bool has_stacks = grower.order[0] == CAUSE_MAPPINGS || grower.order[0] == CAUSE_THREAD_STACKS;
    if (has_stacks && profile->default_type != profile_find_type(profile, RESIDENT_SPACE))
        summary_say(out, "For a profile with the stacks of mappings, give --type resident_space.");
}
