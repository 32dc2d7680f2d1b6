/* What a crashed process's memory says of the cause. All zeros is nothing. */
#pragma once

#include "base/common.h"

#define ABORT_MESSAGE_SIZE 512
#define CRASH_FUNCTION_SIZE 64

/* What lies at the address behind a crash. Saved profiles hold these numbers. */
enum crash_place {
    CRASH_PLACE_NONE,       /* the crash has no address that could be a block's */
    CRASH_PLACE_NULL,       /* it is in the first pages, as a member of a null pointer is */
    CRASH_PLACE_UNKNOWN,    /* the pointer that was passed to `function` could not be found */
    CRASH_PLACE_NO_BLOCK,   /* no sampled block fits */
    CRASH_PLACE_IN_DOUBT,   /* a freed block fits, but a later one may have had its address */
    CRASH_PLACE_LIVE_BLOCK, /* it is in or just past a block that was in use */
    CRASH_PLACE_FREED_BLOCK,
    CRASH_PLACE_COUNT,
};

struct crash_details {
    char abort_message[ABORT_MESSAGE_SIZE]; /* glibc's, as one printable line; or "" */
    /* The function that was freeing or resizing a block, such as "free"; or "". */
    char function[CRASH_FUNCTION_SIZE];
    bool resizes; /* that function does, as realloc */
    enum crash_place place;
    uint64_t address; /* the pointer that was passed to `function`, or else the fault's */
    uint64_t block_address, block_size;
    bool is_sampled; /* the rate was not fixed at 1 */
};

static inline bool crash_details_has_block(const struct crash_details *details)
{
    return details->place == CRASH_PLACE_LIVE_BLOCK || details->place == CRASH_PLACE_FREED_BLOCK;
}

/* The usual name of the bug, such as "double free" or "use after free"; or NULL if the details
 * prove none. */
const char *crash_details_bug(const struct crash_details *details);

/* One or two sentences on the address, such as "The address is 16 bytes into a block of 1 MiB that
 * was freed."; or "". They leave out the abort message. */
struct crash_text {
    char text[368];
};
struct crash_text crash_details_text(const struct crash_details *details);
