#include "report/sites.h"

#include "output/describe.h"

/* The types to sort by; each decides where those before it are equal. Some may be NO_TYPE. */
struct order {
    size_t types[4];
};

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    const struct site *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(order->types); i++) {
        size_t type = order->types[i];
        double more = type == NO_TYPE ? 0 : a->totals[type].value - b->totals[type].value;
        if (more != 0)
            return more > 0 ? -1 : 1;
    }
    return strcmp(a->text, b->text);
}

static site_list sum_by_site(const struct profile *profile, int process)
{
    site_list sites = {0};
    struct intern texts = {0};
    VEC_EACH (sample, &profile->samples) {
        if (process != ALL_PROCESSES && sample->process != (uint32_t)process)
            continue;
        char *text = describe_call(profile, &sample->stack, sample->stack.site);
        size_t index = intern_add(&texts, text, strlen(text));
        struct site *site =
            index < sites.count
                ? &sites.items[index]
                : VEC_PUSH(&sites,
                           {xstring(text), xzalloc(profile->types.count, sizeof(struct estimate))});
        for (size_t type = 0; type < profile->types.count; type++)
            estimate_add(&site->totals[type], (struct estimate){(double)sample->values[type].value,
                                                                sample->values[type].variance});
        free(text);
    }
    intern_clear(&texts);
    return sites;
}

site_list sites_collect(const struct profile *profile, size_t type, int process)
{
    site_list sites = sum_by_site(profile, process);
    VEC_EACH (site, &sites) {
        for (size_t i = 0; i < profile->types.count; i++)
            site->totals[i] =
                sampling_widen_error(&profile->sampling, profile_type(profile, i), site->totals[i]);
    }
    struct order order = {{type, profile_find_type(profile, INUSE_SPACE),
                           profile_find_type(profile, ALLOC_SPACE),
                           profile_find_type(profile, ALLOC_OBJECTS)}};
    if (sites.count)
        qsort_r(sites.items, sites.count, sizeof *sites.items, compare_sites, &order);
    return sites;
}

void sites_release(site_list *sites)
{
    VEC_EACH (site, sites) {
        free(site->text);
        free(site->totals);
    }
    VEC_FREE(sites);
}
