#include "output/sites.h"

#include "output/describe.h"
#include "output/site_names.h"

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

/* A site's bounds follow from how the processes in which it was seen were sampled. */
struct site_sums {
    struct estimate *values; /* by type */
    struct sampling_info sampling;
    uint32_t last_process; /* plus one; the samples are in the order of their processes */
    struct site site;
};

static void add_sample(const struct profile *profile, const struct profile_sample *sample,
                       struct site_sums *sums, struct estimate *all)
{
    if (sums->last_process != sample->process + 1)
        sampling_info_add(&sums->sampling, &profile->processes.items[sample->process].sampling);
    sums->last_process = sample->process + 1;
    VEC_PUSH(&sums->site.samples, (uint32_t)(sample - profile->samples.items));
    for (size_t type = 0; type < profile->types.count; type++) {
        struct estimate part = profile_sample_estimate(sample, type);
        estimate_add(&sums->values[type], part);
        estimate_add(&all[type], part);
    }
}

/* No site has more than the total leaves after what was seen of the others. */
static struct amount *bound_site(const struct profile *profile, const struct site_sums *sums,
                                 const struct estimate *all, const struct amount *totals)
{
    struct amount *amounts = xzalloc(profile->types.count, sizeof *amounts);
    for (size_t type = 0; type < profile->types.count; type++) {
        struct estimate sum = sums->values[type];
        if (profile_type_is_walked(profile, type)) {
            amounts[type] = (struct amount){sum.value, sum.value, .high = sum.value};
            continue;
        }
        struct amount amount =
            sampling_bound_part(&sums->sampling, profile_type(profile, type), sum);
        double room = totals[type].high - (all[type].seen - sum.seen);
        amounts[type] = room > amount.value ? amount_at_most(amount, room) : amount;
    }
    return amounts;
}

static site_list sum_by_site(const struct profile *profile, int process,
                             sample_predicate *is_chosen, const void *context)
{
    size_t types = profile->types.count;
    struct intern texts = {0};
    VEC(struct site_sums) sums = {0};
    struct estimate *all = xzalloc(types, sizeof *all);
    VEC_EACH (sample, &profile->samples) {
        if (sample->is_suppressed ||
            (process != ALL_PROCESSES && sample->process != (uint32_t)process) ||
            (is_chosen && !is_chosen(sample, context)))
            continue;
        const char *text = site_name_of(profile, (size_t)(sample - profile->samples.items));
        size_t index = intern_add(&texts, text, strlen(text));
        add_sample(profile, sample,
                   index < sums.count ? &sums.items[index]
                                      : VEC_PUSH(&sums, {.values = xzalloc(types, sizeof *all)}),
                   all);
    }
    const struct amount *totals =
        process == ALL_PROCESSES ? profile->totals : profile->processes.items[process].totals;
    site_list sites = {0};
    for (size_t i = 0; i < sums.count; i++) {
        struct site *site = VEC_PUSH(&sites, sums.items[i].site);
        site->text = xstring(texts.entries.items[i].bytes);
        site->totals = bound_site(profile, &sums.items[i], all, totals);
        free(sums.items[i].values);
    }
    free(all);
    VEC_FREE(&sums);
    intern_clear(&texts);
    return sites;
}

site_list sites_collect_if(const struct profile *profile, size_t type, int process,
                           sample_predicate *is_chosen, const void *context)
{
    site_list sites = sum_by_site(profile, process, is_chosen, context);
    struct order order = {{type, profile_find_type(profile, INUSE_SPACE),
                           profile_find_type(profile, ALLOC_SPACE),
                           profile_find_type(profile, ALLOC_OBJECTS)}};
    if (sites.count)
        qsort_r(sites.items, sites.count, sizeof *sites.items, compare_sites, &order);
    return sites;
}

site_list sites_collect(const struct profile *profile, size_t type, int process)
{
    return sites_collect_if(profile, type, process, NULL, NULL);
}

static bool is_of_blocks(const struct profile_sample *sample, const void *context)
{
    (void)context;
    return !sample->is_mapping;
}

site_list sites_collect_blocks(const struct profile *profile, size_t type, int process)
{
    return sites_collect_if(profile, type, process, is_of_blocks, NULL);
}

double site_total(const struct profile *profile, const struct site *site, enum sample_type_id id)
{
    size_t type = profile_find_type(profile, id);
    return type == NO_TYPE ? 0 : site->totals[type].value;
}

const char *site_holder(const struct profile *profile, const char *text)
{
    VEC_EACH (held, &profile->held_sites) {
        if (held->holder && strcmp(profile_string(profile, held->location), text) == 0)
            return profile_string(profile, held->holder);
    }
    return NULL;
}

void site_release(struct site *site)
{
    free(site->text);
    free(site->totals);
    VEC_FREE(&site->samples);
}

void sites_release(site_list *sites)
{
    VEC_EACH (site, sites)
        site_release(site);
    VEC_FREE(sites);
}

void sites_put_largest(struct buffer *out, const struct profile *profile, size_t type, int process,
                       size_t most)
{
    site_list sites = sites_collect(profile, type, process);
    for (size_t i = 0; i < min_u64(sites.count, most); i++) {
        double value = sites.items[i].totals[type].value;
        if (value > 0)
            buffer_printf(out, "%12s  %s\n",
                          describe_value(profile_type(profile, type), value).text,
                          sites.items[i].text);
    }
    sites_release(&sites);
}
