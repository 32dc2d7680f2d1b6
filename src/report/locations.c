#include "report/locations.h"

#include <string.h>

#include "base/hash.h"
#include "heap/deep_stack.h"

struct locations {
    struct profile *profile;
    struct namer *namer;
    const struct module *executable;
    struct intern frames;  /* a frame's number is the index of its location */
    struct intern modules; /* a module's number is the index of its mapping */
};

static const struct {
    uint64_t address;
    const char *name;
} SYNTHETIC[] = {
    {FRAME_TRUNCATED, "[truncated]"},
    {FRAME_LOST, "[lost]"},
    {FRAME_TOO_MANY, "[too many stacks]"},
    {FRAME_OMITTED, "[frames omitted]"},
};

static const char *synthetic_name(uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(SYNTHETIC); i++) {
        if (SYNTHETIC[i].address == address)
            return SYNTHETIC[i].name;
    }
    return NULL;
}

bool locations_is_synthetic(uint64_t address)
{
    return synthetic_name(address) != NULL;
}

/* Go 1.19's pprof does not relocate addresses for -disasm, so the executable is shown where it was
 * linked. Libraries stay where they were loaded, or their addresses would collide. */
uint64_t locations_shown_address(const struct locations *locations, const struct module *module,
                                 uint64_t address)
{
    return module && module == locations->executable ? address - module->bias : address;
}

static uint32_t mapping_of(struct locations *locations, const struct module *module)
{
    struct profile *profile = locations->profile;
    uintptr_t key = (uintptr_t)module;
    size_t index = intern_add(&locations->modules, &key, sizeof key);
    if (index == profile->mappings.count) {
        const char *build_id = module->elf ? elf_file_build_id(module->elf) : "";
        struct name_quality quality = namer_quality(locations->namer, module);
        struct profile_mapping mapping = {
            .code = {locations_shown_address(locations, module, module->code.start),
                     locations_shown_address(locations, module, module->code.end)},
            .file_offset = module->file_offset,
            .file = profile_add_string(profile, module->path),
            .build_id = profile_add_string(profile, build_id),
            .link_address = module->elf ? module->code.start - module->bias : 0,
            .has_functions = true,
            .has_lines = true,
            .has_debug_info = strcmp(module->path, "[vdso]") == 0 ||
                              quality.level >= NAMES_FROM_GO_TABLE || quality.lacked_memory,
        };
        VEC_PUSH(&profile->mappings, mapping);
    }
    return (uint32_t)index + 1;
}

struct locations *locations_create(struct profile *profile, struct namer *namer,
                                   const struct module *executable)
{
    struct locations *locations = xzalloc(1, sizeof *locations);
    *locations = (struct locations){.profile = profile, .namer = namer, .executable = executable};
    if (executable) /* pprof takes the first mapping for the program */
        mapping_of(locations, executable);
    return locations;
}

void locations_destroy(struct locations *locations)
{
    namer_refresh(locations->namer);
    intern_clear(&locations->frames);
    intern_clear(&locations->modules);
    free(locations);
}

void locations_set_lines(struct profile *profile, struct profile_location *location,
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
    locations_set_lines(locations->profile, location, lines, count);
    if (module->is_jit)
        return;

    location->address = locations_shown_address(locations, module, location->address);
    location->mapping = mapping_of(locations, module);

    /* pprof does not symbolize a mapping that has either flag set, so each is cleared if any
     * location lacks that information. */
    struct profile_mapping *mapping = &locations->profile->mappings.items[location->mapping - 1];
    struct name_quality quality = namer_quality(locations->namer, module);
    if (quality.was_lost && !(count > 0 && lines[0].line))
        warnings_add(
            &locations->profile->run.warnings,
            "%s was removed or rewritten before it could be read, so its frames have no %s",
            module->path, count > 0 ? "lines" : "names");
    /* has_functions stays set for a stripped cgo program, where pprof would replace our names with
     * wrong ones. */
    mapping->has_functions &= count > 0 || quality.level == NAMES_FROM_GO_TABLE;
    mapping->has_lines &= count > 0 && lines[0].file[0];
}

void locations_set_synthetic(struct profile *profile, struct profile_location *location,
                             uint64_t address)
{
    const char *name = synthetic_name(address);
    *location = (struct profile_location){.address = address, .is_synthetic = true};
    locations_set_lines(profile, location, &(struct source_line){name, name, "", 0, 0}, 1);
}

static uint32_t location_of(struct locations *locations, struct frame frame)
{
    uint32_t id = (uint32_t)intern_add(&locations->frames, &frame, sizeof frame) + 1;
    if (id <= locations->profile->locations.count)
        return id;
    struct profile_location *added =
        VEC_PUSH(&locations->profile->locations, {.address = frame.address});
    if (frame.module)
        name_location(locations, frame.module, added);
    else if (locations_is_synthetic(frame.address))
        locations_set_synthetic(locations->profile, added, frame.address);
    return id;
}

/* Some readers know a frame by its address, so a name has the same one in every profile. No code is
 * that high. */
static uint64_t address_of_name(const char *name)
{
    return UINT64_C(1) << 62 | hash_bytes(name, strlen(name)) >> 2;
}

void locations_set_name(struct profile *profile, struct profile_location *location,
                        const char *name)
{
    *location = (struct profile_location){.address = address_of_name(name), .is_synthetic = true};
    /* pprof strips the template arguments from a name that equals its system name. */
    locations_set_lines(profile, location, &(struct source_line){name, "", "", 0, 0}, 1);
}

uint32_t locations_add_name(struct locations *locations, const char *name)
{
    struct frame frame = {NULL, address_of_name(name)};
    uint32_t id = (uint32_t)intern_add(&locations->frames, &frame, sizeof frame) + 1;
    if (id > locations->profile->locations.count)
        locations_set_name(locations->profile, VEC_PUSH(&locations->profile->locations, {0}), name);
    return id;
}

struct profile_stack locations_add_named(struct locations *locations, const char *name)
{
    struct profile_stack stack = {xzalloc(1, sizeof *stack.locations), .depth = 1};
    stack.locations[0] = locations_add_name(locations, name);
    return stack;
}

static enum stack_end end_of(struct stack_trace trace)
{
    if (trace.truncated)
        return trace.depth < STACK_MAX_FRAMES || stack_trace_omits_frames(trace)
                   ? STACK_UNWIND_FAILED
                   : STACK_TOO_DEEP;
    return trace.depth ? STACK_COMPLETE : STACK_LOST;
}

struct profile_stack locations_add_stack(struct locations *locations, struct stack_trace trace)
{
    struct profile_stack stack = {xzalloc(trace.depth + 1, sizeof *stack.locations),
                                  .end = end_of(trace)};
    for (; stack.depth < trace.depth; stack.depth++)
        stack.locations[stack.depth] = location_of(locations, trace.frames[stack.depth]);
    struct frame synthetic = {NULL, stack.end == STACK_LOST ? FRAME_LOST : FRAME_TRUNCATED};
    if (stack.end != STACK_COMPLETE)
        stack.locations[stack.depth++] = location_of(locations, synthetic);
    return stack;
}
