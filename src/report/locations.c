#include "report/locations.h"

#include <string.h>

/* Some readers know a frame only by its address, so a made-up one needs a fixed address of its
 * own. No code lies this low: even in a file, the ELF headers are there. */
#define TRUNCATED_ADDRESS 0x100
#define LOST_ADDRESS 0x110

/* Go 1.19's pprof does not relocate addresses for -disasm, so the executable is shown where it was
 * linked. Libraries stay where they were loaded, or their addresses would collide. */
static uint64_t shown_address(const struct locations *locations, const struct module *module,
                              uint64_t address)
{
    return module == locations->executable ? address - module->bias : address;
}

static uint32_t mapping_of(struct locations *locations, const struct module *module)
{
    struct profile *profile = locations->profile;
    uintptr_t key = (uintptr_t)module;
    size_t index = intern_add(&locations->modules, &key, sizeof key);
    if (index == profile->mappings.count) {
        const char *build_id = module->elf ? elf_file_build_id(module->elf) : "";
        struct profile_mapping mapping = {
            .code = {shown_address(locations, module, module->code.start),
                     shown_address(locations, module, module->code.end)},
            .file_offset = module->file_offset,
            .file = profile_add_string(profile, module->path),
            .build_id = profile_add_string(profile, build_id),
            .has_functions = true,
            .has_lines = true,
            .has_debug_info = strcmp(module->path, "[vdso]") == 0 ||
                              namer_quality(locations->namer, module).level >= NAMES_OF_GO,
        };
        VEC_PUSH(&profile->mappings, mapping);
    }
    return (uint32_t)index + 1;
}

struct locations locations_start(struct profile *profile, struct namer *namer,
                                 const struct module *executable)
{
    struct locations locations = {.profile = profile, .namer = namer, .executable = executable};
    if (executable) /* pprof takes the first mapping for the program */
        mapping_of(&locations, executable);
    return locations;
}

void locations_release(struct locations *locations)
{
    intern_clear(&locations->frames);
    intern_clear(&locations->modules);
}

static void set_lines(struct profile *profile, struct profile_location *location,
                      const struct source_line *lines, size_t count)
{
    location->lines = xzalloc(count, sizeof *location->lines);
    location->line_count = count;
    for (size_t i = 0; i < count; i++) {
        struct profile_function function = {
            .name = profile_add_string(profile, lines[i].function),
            .system_name = profile_add_string(profile, lines[i].system_name),
            .file = profile_add_string(profile, lines[i].file),
            .start_line = lines[i].start_line,
        };
        location->lines[i] =
            (struct profile_line){profile_add_function(profile, function), lines[i].line};
    }
}

static void name_location(struct locations *locations, const struct module *module,
                          struct profile_location *location)
{
    struct source_line lines[NAMER_MAX_LINES] = {0};
    size_t count = namer_describe(locations->namer, module, location->address, lines);
    set_lines(locations->profile, location, lines, count);
    if (module->is_jit)
        return;

    location->address = shown_address(locations, module, location->address);
    location->mapping = mapping_of(locations, module);

    /* Either flag would stop pprof from naming the rest of the mapping from a debug file. */
    struct profile_mapping *mapping = &locations->profile->mappings.items[location->mapping - 1];
    /* From a stripped cgo program, pprof would replace our names with wrong ones. */
    mapping->has_functions &=
        count > 0 || namer_quality(locations->namer, module).level == NAMES_OF_GO;
    mapping->has_lines &= count > 0 && lines[0].file[0];
}

/* Gives the location if it is new, and else NULL. */
static struct profile_location *add_location(struct locations *locations, const void *key,
                                             size_t key_size, uint32_t *id)
{
    *id = (uint32_t)intern_add(&locations->frames, key, key_size) + 1;
    if (*id <= locations->profile->locations.count)
        return NULL;
    return VEC_PUSH(&locations->profile->locations, (struct profile_location){0});
}

static uint32_t locations_of_frame(struct locations *locations, struct frame frame)
{
    uint32_t id;
    struct profile_location *added = add_location(locations, &frame, sizeof frame, &id);
    if (added) {
        added->address = frame.address;
        if (frame.module)
            name_location(locations, frame.module, added);
    }
    return id;
}

static uint32_t made_up(struct locations *locations, const char *name, uint64_t address)
{
    uint32_t id;
    struct profile_location *added = add_location(locations, &address, sizeof address, &id);
    if (added) {
        added->address = address;
        added->is_made_up = true;
        set_lines(locations->profile, added, &(struct source_line){name, name, "", 0, 0}, 1);
    }
    return id;
}

struct profile_sample locations_of_stack(struct locations *locations, const struct frame *frames,
                                         size_t depth, bool truncated)
{
    struct profile_sample sample = {.locations = xzalloc(depth + 1, sizeof *sample.locations)};
    for (; sample.depth < depth; sample.depth++)
        sample.locations[sample.depth] = locations_of_frame(locations, frames[sample.depth]);
    if (truncated)
        sample.locations[sample.depth++] = made_up(locations, "[truncated]", TRUNCATED_ADDRESS);
    else if (depth == 0)
        sample.locations[sample.depth++] = made_up(locations, "[lost]", LOST_ADDRESS);
    return sample;
}
