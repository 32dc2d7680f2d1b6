/* A profile with names, which needs neither the process nor its files. It has the shape of pprof's
 * profile.proto: an id is an index plus one, and 0 is none. */
#pragma once

#include <string.h>

#include "base/intern.h"
#include "output/facts.h"

struct profile_type {
    string_id name, unit;
};

struct profile_mapping {
    struct range code;
    uint64_t file_offset;
    string_id file, build_id;
    bool has_functions, has_lines; /* true of every location in it */
    bool has_debug_info;
};

struct profile_function {
    string_id name, system_name, file;
    uint32_t start_line;
};

struct profile_line {
    uint32_t function, line;
};

struct profile_location {
    uint64_t address;
    uint32_t mapping;
    struct profile_line *lines; /* inlined callees first */
    size_t line_count;          /* 0 if the address has no name */
    bool is_made_up;            /* it stands for no code */
};

/* It owns the arrays of its locations and samples. */
struct profile {
    struct intern strings, functions;
    struct profile_type types[PROFILE_MAX_TYPES];
    size_t type_count, default_type;
    size_t pprof_type_count; /* how many of them go into a pprof file */
    struct profile_type period_type;
    uint64_t period;
    uint64_t time;                        /* nanoseconds since the epoch */
    uint64_t difference_over;             /* nanoseconds; 0 unless the values are changes */
    VEC(struct profile_mapping) mappings; /* the executable first */
    VEC(struct profile_location) locations;
    VEC(struct profile_sample) samples;
    VEC(string_id) comments;
    string_id drop_frames;
    struct profile_facts facts;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* Control characters, and bytes that are not valid UTF-8, become '?'. */
string_id profile_add_string(struct profile *profile, const char *text);

/* Equal functions get the same id. */
uint32_t profile_add_function(struct profile *profile, struct profile_function function);

void profile_add_comment(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);

static inline const char *profile_string(const struct profile *profile, string_id id)
{
    return profile->strings.entries.items[id].bytes;
}

static inline const struct profile_function *profile_function(const struct profile *profile,
                                                              uint32_t id)
{
    return profile->functions.entries.items[id - 1].bytes;
}

static inline const struct profile_location *profile_location(const struct profile *profile,
                                                              uint32_t id)
{
    return &profile->locations.items[id - 1];
}

static inline const struct profile_mapping *profile_mapping(const struct profile *profile,
                                                            uint32_t id)
{
    return &profile->mappings.items[id - 1];
}

static inline bool profile_is_in_bytes(const struct profile *profile, size_t type)
{
    return strcmp(profile_string(profile, profile->types[type].unit), "bytes") == 0;
}

/* A size that is no size, such as a pointer, can make values this large. */
static inline int64_t profile_sum(int64_t a, int64_t b)
{
    return __builtin_add_overflow(a, b, &a) ? INT64_MAX : a;
}
