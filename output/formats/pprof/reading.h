/* The state of reading one pprof file: the memory that it may still take, what the file's numbers
 * refer to, and the ways to refuse it. Every failure sets `why`, without the file's name. */
#pragma once

#include "base/buffer.h"
#include "base/failure.h"
#include "output/formats/pprof/format.h"
#include "output/profile.h"

struct reading {
    struct profile *profile;
    struct failure *why;
    uint64_t allowance, spent; /* bytes of memory */
    bool lacks_memory;

    string_id *strings; /* by the file's indices */
    size_t string_count;
    struct map mappings, functions, locations; /* from the file's ids to the profile's */
    uint64_t *text_sizes;                      /* about what each location takes in a report */
};

void reading_release(struct reading *reading);

MUST_CHECK int reading_take_memory(struct reading *reading, uint64_t bytes);
void reading_return_memory(struct reading *reading, uint64_t bytes);

/* Unpacks within the allowance. NULL if that does not suffice, which sets `lacks_memory`, or if
 * the bytes are no such message. */
void *reading_unpack(struct reading *reading, const ProtobufCMessageDescriptor *descriptor,
                     const uint8_t *bytes, size_t size);
void reading_free_unpacked(struct reading *reading, ProtobufCMessage *message);

int reading_refuse_memory(struct reading *reading);
int reading_refuse_truncated(struct reading *reading);
int reading_refuse_damaged(struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);

MUST_CHECK int reading_find_string(struct reading *reading, uint64_t index, string_id *id);

/* `ids` is one of the maps above, and `noun` says what it holds. */
MUST_CHECK int reading_find_id(struct reading *reading, const struct map *ids, const char *noun,
                               uint64_t id, uint32_t *found);

/* A stack as a file has it. */
struct stored_stack {
    const uint64_t *locations;
    size_t depth;
    uint64_t end, site_frame, site_line;
    bool is_printed; /* reports give it whole, as they do each stack of a crash */
};

/* The stack may be empty. The caller frees its locations, even on failure. */
MUST_CHECK int reading_make_stack(struct reading *reading, struct stored_stack stored,
                                  struct profile_stack *stack);

/* Whether a number is finite, and so small that sums and squares of such numbers are too. */
static inline bool is_sane_number(double value)
{
    return fabs(value) <= 1e100;
}
