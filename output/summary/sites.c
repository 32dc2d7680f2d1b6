#include "output/summary/sites.h"

#include <ctype.h>
#include <stdio.h>

#include "output/describe.h"
#include "output/site_ranking.h"

#define SITES_SHOWN 10
#define LARGEST_SHOWN 3

/* A remark is for at least so many bytes, and this part of all that is in use. */
#define NOTABLE_BYTES (1 << 20)
#define NOTABLE_SHARE_IN_USE 0.1

/* A column of the table of sites: a value, and beside it its bounds. */
struct column {
    size_t type; /* NO_TYPE leaves it out */
    int bounds_width;
};

struct layout {
    struct column first, resident, allocated;
    int trend_width; /* 0 leaves the trends out */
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
    for (size_t i = 0; type != NO_TYPE && i < sites->count; i++) {
        struct amount amount = sites->items[i].totals[type];
        width = max_u64(width, strlen(bounds_in_table(profile_type(profile, type), amount).text));
    }
    return (struct column){type, (int)width};
}

/* 0 if the run was too short to tell anything of these sites. */
static int width_of_trends(const struct profile *profile, const site_list *sites)
{
    size_t width = 0;
    bool tells = false;
    VEC_EACH (site, sites) {
        const struct site_trend *trend = site_trend_of(profile, site);
        tells |= trend && (trend->mark != TREND_UNKNOWN || trend->doubtful >= NOTABLE_BYTES);
        width = max_u64(width, strlen(trend_describe(trend).text));
    }
    return tells ? (int)width : 0;
}

/* Without a site, each of these gives the heading. */
static void append_cell(struct buffer *line, const struct profile *profile, struct column column,
                        const struct site *site)
{
    if (column.type == NO_TYPE)
        return;
    const struct sample_type *type = profile_type(profile, column.type);
    struct amount amount = site ? site->totals[column.type] : (struct amount){0};
    buffer_printf(line, "%12s %-*s", site ? describe_value(type, amount.value).text : type->title,
                  column.bounds_width, site ? bounds_in_table(type, amount).text : "");
}

static void add_site(summary_lines *out, const struct profile *profile, const struct layout *layout,
                     const struct site *site)
{
    struct buffer line = {0};
    append_cell(&line, profile, layout->first, site);
    append_cell(&line, profile, layout->resident, site);
    if (layout->trend_width)
        buffer_printf(&line, "  %-*s", layout->trend_width,
                      site ? trend_describe(site_trend_of(profile, site)).text : "trend");
    append_cell(&line, profile, layout->allocated, site);
    const char *holder = site ? site_holder(profile, site->text) : NULL;
    summary_say(out, "%.*s  %s%s%s", (int)line.count, (const char *)line.items,
                site ? site->text : "call site", holder ? ", held by " : "", holder ? holder : "");
    VEC_FREE(&line);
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

static bool is_among_largest(const site_list *sites, const struct site *site, size_t type)
{
    size_t larger = 0;
    VEC_EACH (other, sites) {
        larger += other != site && other->totals[type].value >= site->totals[type].value;
        if (larger == LARGEST_SHOWN)
            return false;
    }
    return site->totals[type].value > 0;
}

/* The first sites, and the largest ones however they rank. It shares their contents. */
static site_list choose_shown(const site_list *sites, size_t type)
{
    site_list shown = {0};
    VEC_EACH (site, sites) {
        if (shown.count < SITES_SHOWN || is_among_largest(sites, site, type))
            VEC_PUSH(&shown, *site);
    }
    return shown;
}

/* Gives the table's type, and what was allocated, in the same unit. */
static struct layout layout_of(const struct profile *profile, const site_list *shown, size_t first)
{
    bool in_bytes = sample_type_is_in_bytes(profile_type(profile, first));
    size_t allocated = profile_find_type(profile, in_bytes ? ALLOC_SPACE : ALLOC_OBJECTS);
    size_t resident = NO_TYPE;
    VEC_EACH (site, shown) {
        if (first == profile_find_type(profile, INUSE_SPACE) && site_is_untouched(profile, site))
            resident = profile_find_type(profile, RESIDENT_SPACE);
    }
    bool is_live = profile_type(profile, first)->kind == SAMPLE_LIVE;
    return (struct layout){column_of(profile, first, shown), column_of(profile, resident, shown),
                           column_of(profile, allocated == first ? NO_TYPE : allocated, shown),
                           is_live ? width_of_trends(profile, shown) : 0};
}

/* Says how much of what is in use is no growth, or may be none. Under --older-than, each site's
 * parts are scaled to the blocks that count. */
static void add_remarks(summary_lines *out, const struct profile *profile, const site_list *sites)
{
    size_t type = profile_find_type(profile, INUSE_SPACE);
    double replaced = 0, carried = 0, doubtful = 0;
    bool has_turnover = false;
    VEC_EACH (site, sites) {
        const struct site_trend *trend = site_trend_of(profile, site);
        if (!trend || trend->live <= 0)
            continue;
        double scale = site->totals[type].value / trend->live;
        replaced += scale * trend->replaced;
        carried += scale * trend->carried;
        doubtful += scale * trend->doubtful * trend->resident_share;
        has_turnover |= trend->mark == TREND_TURNOVER;
    }
    double in_use = profile->totals[type].value;
    double notable = fmax(NOTABLE_BYTES, NOTABLE_SHARE_IN_USE * in_use);
    if (replaced >= notable || (has_turnover && replaced >= NOTABLE_SHARE_IN_USE * in_use))
        summary_say(
            out,
            "  Of the %s in use, %s is turnover: as many older blocks of its sizes were freed.",
            units_size(in_use).text, units_size(replaced).text);
    if (carried >= notable)
        summary_say(
            out, "  Of the %s in use, %s is not growth: resized blocks had it before the attach.",
            units_size(in_use).text, units_size(carried).text);
    if (doubtful >= notable)
        summary_say(out,
                    "  Of the %s in use, %s may be growth or turnover of older blocks: neither the "
                    "allocator's figures nor the change in RSS tell which.",
                    units_size(in_use).text, units_size(doubtful).text);
}

void summary_add_sites(summary_lines *out, const struct profile *profile)
{
    size_t type = type_of_table(profile);
    site_list sites = sites_rank(profile, type);
    drop_stackless_leaks(&sites);
    site_list shown = choose_shown(&sites, type);
    struct layout layout = layout_of(profile, &shown, type);
    add_site(out, profile, &layout, NULL);
    VEC_EACH (site, &shown)
        add_site(out, profile, &layout, site);
    if (sites.count > shown.count)
        summary_say(out, "    and %zu more", sites.count - shown.count);
    if (profile_type(profile, type)->kind == SAMPLE_LIVE && profile->run.has_frees)
        add_remarks(out, profile, &sites);
    VEC_FREE(&shown);
    sites_release(&sites);
}
