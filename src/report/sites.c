#include "report/sites.h"

#include <string.h>

#include "output/describe.h"

static int compare_sites(const void *left, const void *right, void *first)
{
    const enum measure order[] = {*(enum measure *)first, INUSE_SPACE, ALLOC_SPACE, ALLOC_OBJECTS};
    const struct site *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        double more = a->measures[order[i]].value - b->measures[order[i]].value;
        if (more != 0)
            return more > 0 ? -1 : 1;
    }
    return strcmp(a->text, b->text);
}

struct sites sites_collect(const struct profile *profile, const struct snapshot *snapshot,
                           enum measure first, int process)
{
    struct sites sites = {0};
    struct intern texts = {0};
    VEC_EACH (sample, &profile->samples) {
        if (process >= 0 && sample->process != (uint32_t)process)
            continue;
        char *text = describe_place(profile, sample, sample->site);
        size_t index = intern_add(&texts, text, strlen(text));
        struct site *site = index < sites.count
                                ? &sites.items[index]
                                : VEC_PUSH(&sites, (struct site){.text = xstring(text)});
        const struct snapshot_row *row = &snapshot->rows.items[sample - profile->samples.items];
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
            estimate_add(&site->measures[measure],
                         (struct estimate){(double)sample->values[measure],
                                           row->measures[measure].variance});
        free(text);
    }
    intern_clear(&texts);
    if (sites.count)
        qsort_r(sites.items, sites.count, sizeof *sites.items, compare_sites, &first);
    return sites;
}

void sites_release(struct sites *sites)
{
    VEC_EACH (site, sites)
        free(site->text);
    VEC_FREE(sites);
}
