#include "output/crash_details.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

static bool is_past_the_end(const struct crash_details *details)
{
    return details->address - details->block_address >= max_u64(details->block_size, 1);
}

const char *crash_details_bug(const struct crash_details *details)
{
    bool was_passed = details->function[0];
    if (details->place == CRASH_PLACE_NULL)
        return was_passed ? "invalid free" : "null pointer dereference";
    if (!crash_details_has_block(details))
        return NULL;
    if (was_passed && details->address != details->block_address)
        return "invalid free";
    if (details->place == CRASH_PLACE_FREED_BLOCK)
        return was_passed && !details->resizes ? "double free" : "use after free";
    return is_past_the_end(details) ? "heap buffer overflow" : NULL;
}

/* Such as "16 bytes into a block of 1 MiB that was freed". */
static void describe_block(const struct crash_details *details, char *text, size_t size)
{
    uint64_t offset = details->address - details->block_address;
    bool is_past = is_past_the_end(details);
    uint64_t distance = is_past ? offset - details->block_size : offset;
    char where[64];
    if (distance)
        snprintf(where, sizeof where, "%" PRIu64 " byte%s %s", distance, distance == 1 ? "" : "s",
                 is_past ? "past the end of" : "into");
    else
        snprintf(where, sizeof where, "%s", is_past ? "just past the end of" : "the start of");
    const char *state = details->place == CRASH_PLACE_LIVE_BLOCK ? "in use"
                        : details->function[0]                   ? "already freed"
                                                                 : "freed";
    snprintf(text, size, "%s a block of %s that was %s", where,
             units_size((double)details->block_size).text, state);
}

/* What follows "The address is". */
static void describe_place(const struct crash_details *details, char *text, size_t size)
{
    if (crash_details_has_block(details))
        describe_block(details, text, size);
    else if (details->place == CRASH_PLACE_NULL)
        snprintf(text, size, "that of a null pointer%s, and in no block",
                 details->address ? " plus an offset" : "");
    else if (details->place == CRASH_PLACE_UNKNOWN)
        snprintf(text, size, "unknown");
    else if (details->place == CRASH_PLACE_IN_DOUBT)
        snprintf(text, size, "where a freed block was, but a later block may have had it too");
    else if (details->is_sampled)
        snprintf(text, size, "in no sampled block");
    else
        snprintf(text, size, "in no block that was seen to be in use or lately freed");
}

static const char *advice(const struct crash_details *details)
{
    if (details->place == CRASH_PLACE_LIVE_BLOCK && details->function[0] &&
        details->abort_message[0] && details->address == details->block_address)
        return " So the heap was damaged earlier, as by a write past the end of a block.";
    if (!details->is_sampled || details->place == CRASH_PLACE_NULL ||
        details->place == CRASH_PLACE_LIVE_BLOCK)
        return "";
    return details->place == CRASH_PLACE_FREED_BLOCK ? " A run with -r 1 would tell what freed it."
                                                     : " A run with -r 1 may tell its block.";
}

struct crash_text crash_details_text(const struct crash_details *details)
{
    struct crash_text result = {""};
    if (details->place == CRASH_PLACE_NONE)
        return result;
    char subject[128] = "The address", place[144];
    int length = CRASH_FUNCTION_SIZE - 1;
    if (details->place == CRASH_PLACE_UNKNOWN)
        snprintf(subject, sizeof subject, "The pointer passed to %.*s", length, details->function);
    else if (details->function[0])
        snprintf(subject, sizeof subject, "The pointer passed to %.*s, 0x%" PRIx64 ",", length,
                 details->function, details->address);
    describe_place(details, place, sizeof place);
    snprintf(result.text, sizeof result.text, "%s is %s.%s", subject, place, advice(details));
    return result;
}
