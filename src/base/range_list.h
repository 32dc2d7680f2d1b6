/* A set of addresses, as sorted ranges that do not touch. All zeros is the empty set. */
#pragma once

#include "base/vec.h"

typedef VEC(struct range) range_list;

/* Adds a range. If it starts below the last one, call range_list_sort() before any other use. */
void range_list_add(range_list *list, struct range range);
void range_list_sort(range_list *list);

/* The range that holds the address, or else the first above it; NULL if there is neither. */
const struct range *range_list_from(const range_list *list, uint64_t address);

bool range_list_has(const range_list *list, uint64_t address);

/* How many addresses of `range` are in the set. */
uint64_t range_list_overlap(const range_list *list, struct range range);

/* Sets `part` to the lowest piece of `rest` that is in the set, and moves the start of `rest` past
 * it. False if there is none. */
bool range_list_take(const range_list *list, struct range *rest, struct range *part);

/* Runs with `part` as each piece of a range that is in the set. */
#define RANGE_EACH_PART(part, list, ...)                                                           \
    for (struct range part, part##_rest = __VA_ARGS__; range_list_take(list, &part##_rest, &part);)

/* How many addresses are in both sets. */
uint64_t range_list_count_common(const range_list *list, const range_list *other);

/* Adds the addresses of `added` to `list`, which it leaves sorted. */
void range_list_unite(range_list *list, const range_list *added);

/* Takes the addresses of `removed` out of `list`. */
void range_list_subtract(range_list *list, const range_list *removed);
