#include "output/sample_types.h"

#include <errno.h>

#include "base/buffer.h"

#define SAMPLE_TYPE_ROW(id, ...)                                                                   \
    [id] = {__VA_ARGS__, .is_of_leaks = (id) == LEAKED_OBJECTS || (id) == LEAKED_SPACE},
const struct sample_type SAMPLE_TYPES[SAMPLE_TYPE_COUNT] = {SAMPLE_TYPE_TABLE(SAMPLE_TYPE_ROW)};

int sample_type_parse(const char *name, enum sample_type_id *id, struct failure *why)
{
    for (*id = 0; *id < SAMPLE_TYPE_COUNT; ++*id) {
        if (strcasecmp(name, SAMPLE_TYPES[*id].name) == 0)
            return 0;
    }
    struct buffer names = {0};
    for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++) {
        const char *separator = i + 1 < SAMPLE_TYPE_COUNT ? ", " : " and ";
        buffer_printf(&names, "%s%s", i ? separator : "", SAMPLE_TYPES[i].name);
    }
    int result = remedy(why, fail(why, EINVAL, "'%.200s' is not a sample type", name),
                        "The types are %.*s.", (int)names.count, names.items);
    VEC_FREE(&names);
    return result;
}

struct sample_type sample_type_named(const char *name, const char *unit, bool is_of_thread_dump)
{
    struct sample_type type = {name, .title = is_of_thread_dump ? "threads" : name,
                               .kind = SAMPLE_CUMULATIVE};
    for (size_t id = 0; id < SAMPLE_TYPE_COUNT; id++) {
        if (strcmp(name, SAMPLE_TYPES[id].name) == 0)
            type = SAMPLE_TYPES[id];
    }
    type.unit = unit;
    return type;
}

bool sample_type_is_in_bytes(const struct sample_type *type)
{
    return strcmp(type->unit, UNIT_BYTES) == 0;
}
