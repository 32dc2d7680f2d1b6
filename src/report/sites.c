#include "report/sites.h"

#include <inttypes.h>
#include <string.h>

static char *describe(const struct profile *profile, const struct profile_sample *sample)
{
    const struct profile_location *location =
        profile_location(profile, sample->locations[sample->site.frame]);
    const struct profile_mapping *mapping =
        location->mapping ? profile_mapping(profile, location->mapping) : NULL;
    const char *module = mapping ? basename(profile_string(profile, mapping->file)) : NULL;
    if (!location->line_count && !mapping)
        return xformat("0x%" PRIx64, location->address);
    if (!location->line_count)
        return xformat("%s+0x%" PRIx64, module,
                       location->address - mapping->code.start + mapping->file_offset);

    struct profile_line line = location->lines[sample->site.line];
    const struct profile_function *function = profile_function(profile, line.function);
    const char *name = profile_string(profile, function->name);
    if (function->file && line.line)
        return xformat("%s (%s:%" PRIu32 ")", name, profile_string(profile, function->file),
                       line.line);
    return mapping ? xformat("%s (%s)", name, module) : xstring(name);
}

static int compare_sites(const void *left, const void *right)
{
    static const enum measure order[] = {INUSE_SPACE, ALLOC_SPACE, INUSE_OBJECTS, ALLOC_OBJECTS};
    const struct site *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        double more = a->measures[order[i]].value - b->measures[order[i]].value;
        if (more != 0)
            return more > 0 ? -1 : 1;
    }
    return strcmp(a->text, b->text);
}

struct sites sites_collect(const struct profile *profile, const struct snapshot *snapshot)
{
    struct sites sites = {0};
    struct intern texts = {0};
    VEC_EACH (sample, &profile->samples) {
        char *text = describe(profile, sample);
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
        qsort(sites.items, sites.count, sizeof *sites.items, compare_sites);
    return sites;
}

void sites_release(struct sites *sites)
{
    VEC_EACH (site, sites)
        free(site->text);
    VEC_FREE(sites);
}
