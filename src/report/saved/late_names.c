#include "report/saved/late_names.h"

#include "base/log.h"
#include "report/locations.h"
#include "report/saved/late_holders.h"
#include "symbols/absent_module.h"
#include "symbols/namer.h"

typedef VEC(struct profile_location *) location_list;

static bool has_source(const struct profile *profile, const struct profile_location *location)
{
    return location->line_count && profile_function(profile, location->lines[0].function)->file;
}

/* The locations that lack a name or a line, by the index of their mapping. */
static location_list *list_incomplete(const struct profile *profile)
{
    location_list *lists = xzalloc(profile->mappings.count, sizeof *lists);
    VEC_EACH (location, &profile->locations) {
        if (location->mapping && !location->is_synthetic && !has_source(profile, location))
            VEC_PUSH(&lists[location->mapping - 1], location);
    }
    return lists;
}

static bool name_location(struct profile *profile, struct namer *namer, const struct module *module,
                          struct profile_location *location)
{
    struct source_line lines[NAMER_MAX_LINES] = {0};
    size_t count = namer_describe(namer, module, location->address, lines);
    if (!count || (location->line_count && !lines[0].file[0]))
        return false;
    free(location->lines);
    locations_set_lines(profile, location, lines, count);
    return true;
}

static bool name_locations(struct profile *profile, struct profile_mapping *mapping,
                           const struct module *module, const location_list *locations)
{
    struct namer *namer = namer_create();
    bool has_gained = false;
    mapping->has_functions = mapping->has_lines = true;
    VEC_EACH (location, locations) {
        has_gained |= name_location(profile, namer, module, *location);
        mapping->has_functions &= (*location)->line_count > 0;
        mapping->has_lines &= has_source(profile, *location);
    }
    mapping->has_debug_info |= namer_quality(namer, module).level >= NAMES_FROM_GO_TABLE;
    namer_destroy(namer);
    return has_gained;
}

static bool name_mapping(struct origin *origin, struct profile *profile,
                         struct profile_mapping *mapping, const location_list *locations)
{
    if (!locations->count)
        return false;
    struct absent_module wanted = {
        .path = profile_string(profile, mapping->file),
        .build_id = profile_string(profile, mapping->build_id),
        .code = mapping->code,
        .file_offset = mapping->file_offset,
        .link_address = mapping->link_address,
    };
    struct module module;
    struct failure why;
    if (absent_module_open(&wanted, origin, &module, &why) < 0) {
        /* Most libraries have no debug file, and nobody misses it. */
        if (mapping == profile->mappings.items && !mapping->has_debug_info)
            log_warning("%s gets no more names: %s", wanted.path, why.cause);
        else
            log_debug("%s gets no more names: %s", wanted.path, why.cause);
        return false;
    }
    bool has_gained = name_locations(profile, mapping, &module, locations);
    absent_module_close(&module);
    return has_gained;
}

bool late_names_add(const struct debug_search *search, struct profile *profile)
{
    struct origin origin = {search, &(struct background){0}, .is_ours = true};
    location_list *incomplete = list_incomplete(profile);
    bool has_gained = late_holders_name(&origin, profile);
    for (size_t i = 0; i < profile->mappings.count; i++) {
        has_gained |= name_mapping(&origin, profile, &profile->mappings.items[i], &incomplete[i]);
        VEC_FREE(&incomplete[i]);
    }
    free(incomplete);
    return has_gained;
}
