#include "report/addresses.h"

#include "base/range_index.h"
#include "report/ended/merged_profile.h"
#include "report/locations.h"

/* Indexes the whole code range of the frame's module, or only the frame's own address if it is not
 * in a file. */
static void index_frame(struct range_index *index, struct map *seen,
                        const struct locations *locations, struct frame frame)
{
    const struct module *module = frame.module;
    bool in_file = module && !module->is_jit;
    bool *known = map_insert(seen, in_file ? (uintptr_t)module : frame.address | UINT64_C(1) << 63);
    struct range code = in_file ? module->code : (struct range){frame.address, frame.address + 1};
    if (!*known)
        range_index_add(index,
                        (struct range){locations_shown_address(locations, module, code.start),
                                       locations_shown_address(locations, module, code.end)},
                        (uintptr_t)module);
    *known = true;
}

/* From an address, as profiles show it, to its module. */
static struct range_index index_modules(const struct recording *recording,
                                        const struct locations *locations)
{
    struct range_index index = {0};
    struct map seen = MAP_OF(bool);
    VEC_EACH (process, &recording->processes) {
        VEC_EACH (row, snapshot_rows(process->snapshot)) {
            for (size_t i = 0; i < row->stack.depth; i++)
                index_frame(&index, &seen, locations, row->stack.frames[i]);
        }
    }
    VEC_EACH (module, &recording->loaded)
        index_frame(&index, &seen, locations, (struct frame){*module, (*module)->code.start});
    map_clear(&seen);
    range_index_seal(&index);
    return index;
}

struct profile *addresses_name(struct namer *namer, const struct recording *recording,
                               const uint64_t *addresses, size_t count)
{
    struct profile *profile = profile_create();
    struct locations *locations =
        locations_create(profile, namer, recording->processes.items[0].executable);
    struct range_index index = index_modules(recording, locations);
    VEC(uint64_t) unknown = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t module = 0;
        if (!range_index_find(&index, addresses[i], &module) &&
            !locations_is_synthetic(addresses[i])) {
            VEC_PUSH(&unknown, addresses[i]);
            continue;
        }
        struct frame frame = {(const struct module *)module, addresses[i]};
        frame.address -= locations_shown_address(locations, frame.module, 0);
        struct stack_trace stack = {&frame, .depth = 1};
        VEC_PUSH(&profile->samples, {.stack = locations_add_stack(locations, stack)});
    }
    range_index_release(&index);
    locations_destroy(locations);
    merged_profile_name_addresses(profile, recording->merged, unknown.items, unknown.count);
    VEC_FREE(&unknown);
    return profile;
}
