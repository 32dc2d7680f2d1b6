#include "report/summary_sites.h"

#include <ctype.h>
#include <stdio.h>

#include "base/log.h"
#include "output/describe.h"
#include "report/sites.h"

#define SITES_SHOWN 10
#define say(...) log_line(LOG_NORMAL, __VA_ARGS__)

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
void summary_print_sites(const struct profile *profile)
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
