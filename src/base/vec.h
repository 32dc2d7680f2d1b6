/* A growable array. All zeros is an empty one. Pushing may move the items. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *vec_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    size_t larger = *capacity ? *capacity * 2 : 8;
    items = xreallocarray(items, larger, item_size);
    *capacity = larger; /* not earlier: our crash handler may push after a failed allocation */
    return items;
}

/* Appends a value, and gives the address of the new item. */
#define VEC_PUSH(vec, ...)                                                                         \
    ({                                                                                             \
        __auto_type vec_ = (vec);                                                                  \
        typeof(*vec_->items) item_ = __VA_ARGS__;                                                  \
        vec_->items =                                                                              \
            vec_make_room(vec_->items, vec_->count, &vec_->capacity, sizeof(typeof(item_)));       \
        vec_->items[vec_->count] = item_;                                                          \
        &vec_->items[vec_->count++];                                                               \
    })

/* Removes an item by moving the last one into its place. */
#define VEC_SWAP_OUT(vec, index) ((vec)->items[index] = (vec)->items[--(vec)->count])

/* Makes room for an item at `index`, or removes the one there, keeping the order. */
#define VEC_OPEN_GAP(vec, index)                                                                   \
    (VEC_PUSH(vec, {0}), memmove((vec)->items + (index) + 1, (vec)->items + (index),               \
                                 ((vec)->count - 1 - (index)) * sizeof *(vec)->items))
#define VEC_CLOSE_GAP(vec, index)                                                                  \
    memmove((vec)->items + (index), (vec)->items + (index) + 1,                                    \
            (--(vec)->count - (index)) * sizeof *(vec)->items)

/* Swaps out the last item that equals `value`, if there is one. */
#define VEC_REMOVE(vec, value)                                                                     \
    do {                                                                                           \
        size_t after_ = (vec)->count;                                                              \
        while (after_ > 0 && (vec)->items[after_ - 1] != (value))                                  \
            after_--;                                                                              \
        if (after_ > 0)                                                                            \
            VEC_SWAP_OUT(vec, after_ - 1);                                                         \
    } while (0)

/* Runs with `item` pointing to each item in turn. */
#define VEC_EACH(item, vec)                                                                        \
    for (typeof(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count;   \
         item++)

#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
