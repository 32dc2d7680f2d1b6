#include "output/site_ranking.h"

/* A growing site goes before the level ones, unless it is less than this part of the largest. */
#define NOTABLE_SHARE 0.01

/* Fewer untouched bytes than this are not worth telling apart. */
#define NOTABLE_UNTOUCHED (1 << 20)

bool site_is_untouched(const struct profile *profile, const struct site *site)
{
    double in_use = site_total(profile, site, INUSE_SPACE);
    double resident = site_total(profile, site, RESIDENT_SPACE);
    return profile_find_type(profile, RESIDENT_SPACE) != NO_TYPE && resident < in_use / 2 &&
           in_use - resident >= NOTABLE_UNTOUCHED;
}

uint32_t site_trend_key(const struct profile *profile, const struct site *site)
{
    VEC_EACH (index, &site->samples) {
        if (profile->samples.items[*index].row)
            return *index;
    }
    return UINT32_MAX;
}

const struct site_trend *site_trend_of(const struct profile *profile, const struct site *site)
{
    uint32_t key = site_trend_key(profile, site);
    VEC_EACH (trend, &profile->trends) {
        if (trend->sample == key)
            return trend;
    }
    return NULL;
}

/* In the order of the table. */
enum tier {
    TIER_GROWING,
    TIER_OTHER,
    TIER_TURNOVER,
    TIER_EMPTY,
};

struct rank {
    enum tier tier;
    double weight; /* the part of the site's total that may be growth; of turnover, all of it */
    size_t place;  /* before the ranking */
};

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->tier != b->tier)
        return a->tier < b->tier ? -1 : 1;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

static struct rank rank_of(const struct profile *profile, const struct site *site, size_t type)
{
    double total = site->totals[type].value, weight = total;
    if (type == profile_find_type(profile, INUSE_SPACE) && site_is_untouched(profile, site))
        weight = site_total(profile, site, RESIDENT_SPACE);
    const struct site_trend *trend = site_trend_of(profile, site);
    if (total <= 0)
        return (struct rank){.tier = TIER_EMPTY};
    if (site_trend_key(profile, site) == UINT32_MAX) /* mappings have no series, and are all new */
        return (struct rank){TIER_GROWING, .weight = weight};
    if (!trend || trend->live <= 0)
        return (struct rank){TIER_OTHER, .weight = weight};
    if (trend->mark == TREND_TURNOVER)
        return (struct rank){TIER_TURNOVER, .weight = weight};
    double older = (trend->replaced + trend->carried) / trend->live;
    return (struct rank){trend->mark == TREND_GROWING ? TIER_GROWING : TIER_OTHER,
                         .weight = weight * (1 - older)};
}

void sites_sort_by_growth(const struct profile *profile, site_list *sites, size_t type)
{
    if (!sites->count)
        return;
    struct rank *ranks = xzalloc(sites->count, sizeof *ranks);
    double most = 0;
    for (size_t i = 0; i < sites->count; i++) {
        ranks[i] = rank_of(profile, &sites->items[i], type);
        ranks[i].place = i;
        most = ranks[i].tier == TIER_TURNOVER ? most : fmax(most, ranks[i].weight);
    }
    for (size_t i = 0; i < sites->count; i++) {
        if (ranks[i].tier == TIER_GROWING && ranks[i].weight < NOTABLE_SHARE * most)
            ranks[i].tier = TIER_OTHER;
    }
    qsort(ranks, sites->count, sizeof *ranks, compare_ranks);
    struct site *unranked = xcopy(sites->items, sites->count * sizeof *unranked);
    for (size_t i = 0; i < sites->count; i++)
        sites->items[i] = unranked[ranks[i].place];
    free(unranked);
    free(ranks);
}

site_list sites_rank(const struct profile *profile, size_t type)
{
    site_list sites = type == profile_find_type(profile, RESIDENT_SPACE)
                          ? sites_collect(profile, type, ALL_PROCESSES)
                          : sites_collect_blocks(profile, type, ALL_PROCESSES);
    if (profile_type(profile, type)->kind == SAMPLE_LIVE && !profile_type_is_walked(profile, type))
        sites_sort_by_growth(profile, &sites, type);
    return sites;
}

static double possible_growth(const struct site_trend *trend)
{
    return (trend->growth + trend->doubtful) * trend->resident_share;
}

/* A site's doubtful bytes count only if the other sites are too small to be half of the growth. */
const struct site_trend *sites_most_growth(const struct profile *profile)
{
    double grown = 0, all = 0, most = 0;
    VEC_EACH (process, &profile->processes)
        grown += (double)(process->info.growth.anonymous + process->info.growth.swap);
    VEC_EACH (trend, &profile->trends)
        all += possible_growth(trend);
    const struct site_trend *found = NULL;
    VEC_EACH (trend, &profile->trends) {
        double added = all - possible_growth(trend) < grown / 2
                           ? possible_growth(trend)
                           : trend->growth * trend->resident_share;
        if (trend->mark != TREND_TURNOVER && added > most) {
            found = trend;
            most = added;
        }
    }
    return found;
}
