#include "output/formats/pprof/reading.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/units.h"

#define MALLOC_OVERHEAD 16

/* Inlined calls and long names let a few bytes stand for a stack that no report could hold. */
#define MOST_TEXT_OF_A_STACK (8 << 20)

/* What a call costs in the tree from which reports are made, if no other stack shares it. */
#define CALL_COST 32

void reading_release(struct reading *reading)
{
    free(reading->strings);
    free(reading->text_sizes);
    map_clear(&reading->mappings);
    map_clear(&reading->functions);
    map_clear(&reading->locations);
}

/* ---- Refusals */

int reading_refuse_memory(struct reading *reading)
{
    reading->lacks_memory = true;
    return remedy(reading->why,
                  fail(reading->why, ENOMEM, "it needs more memory than the %s that it may take",
                       units_size((double)reading->allowance).text),
                  "Check that it is a profile. For a smaller one, profile with a larger --rate or "
                  "with --per-process.");
}

int reading_refuse_truncated(struct reading *reading)
{
    return remedy(reading->why, fail(reading->why, EBADMSG, "it is truncated"),
                  "Copy or download it again, or make a new profile.");
}

int reading_refuse_damaged(struct reading *reading, const char *format, ...)
{
    char flaw[256];
    va_list args;
    va_start(args, format);
    vsnprintf(flaw, sizeof flaw, format, args);
    va_end(args);
    return remedy(reading->why, fail(reading->why, EBADMSG, "it is damaged: %s", flaw),
                  "Copy or download it again, or make a new profile.");
}

/* ---- Memory */

int reading_take_memory(struct reading *reading, uint64_t bytes)
{
    if (bytes > minus_u64(reading->allowance, reading->spent))
        return reading_refuse_memory(reading);
    reading->spent += bytes;
    return 0;
}

void reading_return_memory(struct reading *reading, uint64_t bytes)
{
    reading->spent -= bytes;
}

static void *allocate(void *context, size_t size)
{
    struct reading *reading = context;
    void *block =
        size <= minus_u64(reading->allowance, reading->spent) ? malloc(max_u64(size, 1)) : NULL;
    if (block)
        reading->spent += malloc_usable_size(block) + MALLOC_OVERHEAD;
    else
        reading_refuse_memory(reading);
    return block;
}

static void release(void *reading, void *block)
{
    reading_return_memory(reading, malloc_usable_size(block) + MALLOC_OVERHEAD);
    free(block);
}

void *reading_unpack(struct reading *reading, const ProtobufCMessageDescriptor *descriptor,
                     const uint8_t *bytes, size_t size)
{
    return protobuf_c_message_unpack(descriptor, &(ProtobufCAllocator){allocate, release, reading},
                                     size, bytes);
}

void reading_free_unpacked(struct reading *reading, ProtobufCMessage *message)
{
    protobuf_c_message_free_unpacked(message, &(ProtobufCAllocator){allocate, release, reading});
}

/* ---- References */

int reading_find_string(struct reading *reading, uint64_t index, string_id *id)
{
    if (index >= reading->string_count)
        return reading_refuse_damaged(reading, "it has no string %" PRIu64, index);
    *id = reading->strings[index];
    return 0;
}

int reading_find_id(struct reading *reading, const struct map *ids, const char *noun, uint64_t id,
                    uint32_t *found)
{
    const uint32_t *known = id ? map_find(ids, id) : NULL;
    if (!known)
        return reading_refuse_damaged(reading, "it has no %s %" PRIu64, noun, id);
    *found = *known;
    return 0;
}

static int set_site(struct reading *reading, struct stored_stack stored,
                    struct profile_stack *stack)
{
    if (!stored.site_frame && !stored.site_line)
        return 0;
    if (stored.site_frame >= stack->depth ||
        stored.site_line >=
            max_u64(
                profile_location(reading->profile, stack->locations[stored.site_frame])->line_count,
                1))
        return reading_refuse_damaged(reading, "a call site is not on its stack");
    stack->site = (struct profile_call){(uint32_t)stored.site_frame, (uint32_t)stored.site_line};
    return 0;
}

int reading_make_stack(struct reading *reading, struct stored_stack stored,
                       struct profile_stack *stack)
{
    if (stored.end > STACK_LOST || (stored.end != STACK_COMPLETE && !stored.depth))
        return reading_refuse_damaged(reading, "a stack ends in no known way");
    if (!stored.depth)
        return set_site(reading, stored, stack);
    int result =
        reading_take_memory(reading, stored.depth * sizeof *stack->locations + MALLOC_OVERHEAD);
    if (result < 0)
        return result;
    *stack = (struct profile_stack){xzalloc(stored.depth, sizeof *stack->locations),
                                    (uint32_t)stored.depth, .end = (enum stack_end)stored.end};
    uint64_t text = 0, calls = 0;
    for (size_t i = 0; i < stored.depth; i++) {
        result = reading_find_id(reading, &reading->locations, "location", stored.locations[i],
                                 &stack->locations[i]);
        if (result < 0)
            return result;
        text += reading->text_sizes[stack->locations[i] - 1];
        calls += max_u64(profile_location(reading->profile, stack->locations[i])->line_count, 1);
        if (text > MOST_TEXT_OF_A_STACK)
            return reading_refuse_damaged(reading, "a stack would take over %s to print",
                                          units_size(MOST_TEXT_OF_A_STACK).text);
    }
    result = reading_take_memory(reading, stored.is_printed ? text : calls * CALL_COST);
    return result < 0 ? result : set_site(reading, stored, stack);
}
