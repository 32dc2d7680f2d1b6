#include "probe/signatures.h"

/* Where two names share an address, the first is used. */
const struct signature SIGNATURES[] = {
    {"malloc", {ROLE_ALLOCATE, .size = 1}, .essential = true},
    {"free", {ROLE_FREE, .block = 1}, .essential = true},
    {"calloc", .meaning = {ROLE_ALLOCATE, .count = 1, .size = 2}},
    {"realloc", {ROLE_RESIZE, .block = 1, .size = 2, .tail_calls = true}, .essential = true},
    {"reallocarray",
     .meaning = {ROLE_RESIZE, .block = 1, .count = 2, .size = 3, .tail_calls = true}},
    {"posix_memalign", .meaning = {ROLE_ALLOCATE, .out = 1, .size = 3}},
    {"aligned_alloc", .meaning = {ROLE_ALLOCATE, .size = 2, .tail_calls = true}},
    {"memalign", .meaning = {ROLE_ALLOCATE, .size = 2, .tail_calls = true}},
    {"valloc", .meaning = {ROLE_ALLOCATE, .size = 1, .tail_calls = true}},
    {"pvalloc", .meaning = {ROLE_ALLOCATE, .size = 1, .tail_calls = true}},
    {"_dl_debug_state", .meaning = {.role = ROLE_LOADER}},
};

const size_t SIGNATURE_COUNT = COUNT_OF(SIGNATURES);

_Static_assert(COUNT_OF(SIGNATURES) <= MOST_SIGNATURES, "raise MOST_SIGNATURES");
