/* Finds the members of blocks that are a std::string of libstdc++ with its text on the heap: a
 * pointer, a length, a capacity, and a word that is never written. A struct of C may have the same
 * three and then a real pointer. So the word counts as unwritten only if most blocks have no
 * pointer there, and some have junk. */
#pragma once

#include "base/hash.h"
#include "inspect/address_filter.h"

#define STRING_WORDS 4
#define SHORTEST_HEAP_STRING 16
#define FEWEST_STRING_MEMBERS 16
#define STRING_PLACE_BITS 12

/* By a hash of the size of a block and a place in it. */
struct string_members {
    struct {
        uint32_t strings, ending_with_pointer, ending_with_junk;
    } places[1 << STRING_PLACE_BITS];
};

#define NO_STRING_PLACE UINT16_MAX

static inline bool is_length_and_capacity(const uint64_t *words)
{
    return words[0] <= words[1] && words[1] >= SHORTEST_HEAP_STRING && words[1] <= UINT32_MAX;
}

static inline uint16_t string_place(size_t count, size_t index)
{
    return (uint16_t)(hash_mix(count << 32 | index) >> (64 - STRING_PLACE_BITS));
}

/* Takes each pointer in a block of `count` words. Returns the place of the string whose unwritten
 * word it is in, or NO_STRING_PLACE. */
static inline uint16_t string_members_add(struct string_members *members,
                                          const struct address_filter *filter,
                                          const uint64_t *words, size_t count, size_t index)
{
    if (index + STRING_WORDS <= count && is_length_and_capacity(words + index + 1)) {
        uint16_t place = string_place(count, index);
        members->places[place].strings++;
        members->places[place].ending_with_junk +=
            address_filter_is_junk(filter, words[index + STRING_WORDS - 1]);
    }
    size_t start = index - (STRING_WORDS - 1);
    if (index < STRING_WORDS - 1 || !is_length_and_capacity(words + start + 1) ||
        !address_filter_is_pointer(filter, words[start]))
        return NO_STRING_PLACE;
    uint16_t place = string_place(count, start);
    members->places[place].ending_with_pointer++;
    return place;
}

static inline bool string_members_has(const struct string_members *members, uint16_t place)
{
    uint32_t strings = members->places[place].strings;
    return strings >= FEWEST_STRING_MEMBERS && members->places[place].ending_with_junk &&
           members->places[place].ending_with_pointer < strings / 2;
}
