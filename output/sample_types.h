/* The figures that a profile can have for each stack. */
#pragma once

#include "base/failure.h"

#define UNIT_BYTES "bytes"
#define UNIT_COUNT "count"

enum sample_kind {
    SAMPLE_CUMULATIVE, /* it only grows, and is known even if no free is hooked */
    SAMPLE_LIVE,       /* it describes the blocks that have not been freed */
    SAMPLE_PEAK,       /* the same, at the moment when the process held the most */
    SAMPLE_KIND_COUNT,
};

struct sample_type {
    const char *name, *unit;
    const char *title; /* of its column in the summary */
    enum sample_kind kind;
    bool is_standard; /* Go's heap profiles have it too */
    bool is_of_leaks; /* see sample_type_is_of_leaks() */
    bool in_pprof;    /* set in a profile's own list: a pprof file gets this type */
};

/* To add a sample type, add its row here, and compute its value in src/heap/snapshot.c. The
 * options, the budgets and the formats take their types from this table. Go's four come first, in
 * Go's order, because pprof merges only files with the same list of types. */
/* clang-format off */
#define SAMPLE_TYPE_TABLE(ROW) \
    /*  id              name              unit        title          kind               standard */ \
    ROW(ALLOC_OBJECTS,  "alloc_objects",  UNIT_COUNT, "allocated",   SAMPLE_CUMULATIVE, true)      \
    ROW(ALLOC_SPACE,    "alloc_space",    UNIT_BYTES, "allocated",   SAMPLE_CUMULATIVE, true)      \
    ROW(INUSE_OBJECTS,  "inuse_objects",  UNIT_COUNT, "in use",      SAMPLE_LIVE,       true)      \
    ROW(INUSE_SPACE,    "inuse_space",    UNIT_BYTES, "in use",      SAMPLE_LIVE,       true)      \
    ROW(PEAK_SPACE,     "peak_space",     UNIT_BYTES, "at the peak", SAMPLE_PEAK,       false)     \
    ROW(LEAKED_OBJECTS, "leaked_objects", UNIT_COUNT, "leaked",      SAMPLE_LIVE,       false)     \
    ROW(LEAKED_SPACE,   "leaked_space",   UNIT_BYTES, "leaked",      SAMPLE_LIVE,       false)     \
    ROW(RESIDENT_SPACE, "resident_space", UNIT_BYTES, "resident",    SAMPLE_LIVE,       false)
/* clang-format on */

#define SAMPLE_TYPE_ID(id, ...) id,
enum sample_type_id {
    SAMPLE_TYPE_TABLE(SAMPLE_TYPE_ID) SAMPLE_TYPE_COUNT
};

extern const struct sample_type SAMPLE_TYPES[SAMPLE_TYPE_COUNT];

/* Finds a type by its name, in any case. */
MUST_CHECK int sample_type_parse(const char *name, enum sample_type_id *id, struct failure *why);

/* The table's type of that name, with that unit; or else a new type, such as a CPU profile has. The
 * texts are not copied. A thread dump names its types as Go does, but they count threads. */
struct sample_type sample_type_named(const char *name, const char *unit, bool is_of_thread_dump);

bool sample_type_is_in_bytes(const struct sample_type *type);

/* Whether only a check for leaks measures the type. Its totals then come from no samples. */
static inline bool sample_type_is_of_leaks(enum sample_type_id id)
{
    return id < SAMPLE_TYPE_COUNT && SAMPLE_TYPES[id].is_of_leaks;
}

static inline bool sample_type_needs_frees(const struct sample_type *type)
{
    return type->kind != SAMPLE_CUMULATIVE;
}
