#include "report/causes.h"

#include "base/buffer.h"
#include "base/log.h"
#include "base/units.h"
#include "report/trends.h"

/* Growth below these is normal for any process, and for the start of any program. */
#define NOTABLE_GROWTH (2 << 20)
#define NOTABLE_START (8 << 20)

/* A cause or a site is shown if it has at least this share of the growth. */
#define LEAST_SHARE 0.01

#define SITES_SHOWN 3
#define say(...) log_line(LOG_NORMAL, __VA_ARGS__)

/* The process whose growth is explained. */
struct grower {
    const struct profile *profile;
    int index;
    struct growth_causes causes;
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

static int by_part(const void *left, const void *right, void *context)
{
    const int64_t *parts = context;
    int64_t a = parts[*(const enum growth_cause *)left],
            b = parts[*(const enum growth_cause *)right];
    return (a < b) - (a > b);
}

static bool find_grower(const struct profile *profile, struct grower *grower)
{
    *grower = (struct grower){.profile = profile};
    VEC_EACH (process, &profile->processes) {
        struct growth_causes causes = growth_of(profile, process);
        if (causes.known && causes.total > grower->causes.total) {
            grower->index = (int)(process - profile->processes.items);
            grower->causes = causes;
        }
    }
    for (enum growth_cause cause = 0; cause < CAUSE_COUNT; cause++)
        grower->order[cause] = cause;
    qsort_r(grower->order, CAUSE_COUNT, sizeof *grower->order, by_part, grower->causes.parts);
    return grower->causes.total >= (profile->run.launched ? NOTABLE_START : NOTABLE_GROWTH);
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
    bool had_blocks = !grower->profile->run.launched;
    if (cause == CAUSE_ALLOCATOR && !grower->causes.was_walked && had_blocks)
        return "memory that the allocator keeps, or older blocks that were touched";
    return TITLES[cause];
}

static bool is_shown(const struct grower *grower, double bytes)
{
    return fabs(bytes) >= LEAST_SHARE * (double)grower->causes.total;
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

/* The table of call sites has the other sites. */
static void add_block_sites(const struct grower *grower, part_list *parts)
{
    const struct profile *profile = grower->profile;
    const struct site_trend *trend = trends_most_growth(profile);
    double all = (double)grower->causes.parts[CAUSE_BLOCKS];
    double older = all - (double)grower->causes.new_blocks_high;
    double newest = trend ? fmin(trend->growth + trend->doubtful, all) : 0;
    if (trend && newest > 0 && is_shown(grower, newest))
        VEC_PUSH(parts, {xstring(profile_string(profile, trend->site)), newest,
                         amount_is_sampled(profile_total(profile, INUSE_SPACE))});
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
    buffer_printf(&text, " grew by %s%s, %s in %s", units_size((double)grower->causes.total).text,
                  profile->run.launched ? " besides code" : "",
                  grower->causes.parts[cause] > grower->causes.total / 2 ? "mostly" : "above all",
                  title_of(grower, cause));
    part_list parts = list_parts(grower, cause);
    if (parts.count)
        buffer_printf(&text, ", led by %s", parts.items[0].text);
    parts_release(&parts);
    const char *caveat = find_caveat(grower);
    buffer_printf(&text, ".%s%s", caveat ? " " : "", caveat ? caveat : "");
    buffer_append(&text, "", 1);
    return (char *)text.items;
}

char *causes_describe(const struct profile *profile)
{
    struct grower grower;
    return find_grower(profile, &grower) ? describe(&grower) : NULL;
}

static void print_cause(const struct grower *grower, enum growth_cause cause)
{
    double bytes = (double)grower->causes.parts[cause];
    char *change = xformat("%s%s", bytes > 0 ? "+" : "", units_size(bytes).text);
    say("%12s  %s", change, title_of(grower, cause));
    free(change);
    part_list parts = list_parts(grower, cause);
    VEC_EACH (part, &parts) {
        char *size =
            xformat("%s%s", part->is_estimate ? "about " : "", units_size(part->bytes).text);
        say("%24s  %s", size, part->text);
        free(size);
    }
    parts_release(&parts);
}

bool causes_print(const struct profile *profile)
{
    struct grower grower;
    if (!find_grower(profile, &grower))
        return false;
    char *sentence = describe(&grower);
    say("%s", sentence);
    free(sentence);
    for (size_t i = 0; i < CAUSE_COUNT; i++) {
        if (is_shown(&grower, (double)grower.causes.parts[grower.order[i]]))
            print_cause(&grower, grower.order[i]);
    }
    bool has_stacks = grower.order[0] == CAUSE_MAPPINGS || grower.order[0] == CAUSE_THREAD_STACKS;
    if (has_stacks && profile->default_type != profile_find_type(profile, RESIDENT_SPACE))
        say("For a profile with the stacks of mappings, give --type resident_space.");
    return true;
}
