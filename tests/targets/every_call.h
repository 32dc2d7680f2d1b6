/* One call site for each way to allocate a block. Every size is a multiple of 4. */
#ifndef TESTS_TARGETS_EVERY_CALL_H
#define TESTS_TARGETS_EVERY_CALL_H

#include <malloc.h>
#include <stdlib.h>

#include "target.h"

static NOINLINE void *by_malloc(size_t size)
{
    return keep(malloc(size));
}

static NOINLINE void *by_calloc(size_t size)
{
    return keep(calloc(4, size / 4));
}

static NOINLINE void *by_realloc(size_t size)
{
    return keep(realloc(NULL, size));
}

static NOINLINE void *by_reallocarray(size_t size)
{
    return keep(reallocarray(NULL, size / 4, 4));
}

static NOINLINE void *by_posix_memalign(size_t size)
{
    void *block;

    return posix_memalign(&block, 64, size) == 0 ? block : NULL;
}

static NOINLINE void *by_aligned_alloc(size_t size)
{
    return keep(aligned_alloc(32, size));
}

static NOINLINE void *by_memalign(size_t size)
{
    return keep(memalign(128, size));
}

/* glibc's memalign forwards to malloc if malloc's alignment is enough. */
static NOINLINE void *by_small_memalign(size_t size)
{
    return keep(memalign(8, size));
}

static NOINLINE void *by_small_posix_memalign(size_t size)
{
    void *block;

    return posix_memalign(&block, 8, size) == 0 ? block : NULL;
}

static NOINLINE void *by_valloc(size_t size)
{
    return keep(valloc(size));
}

static NOINLINE void *by_pvalloc(size_t size)
{
    return keep(pvalloc(size));
}

static const struct call {
    const char *name;
    void *(*allocate)(size_t size);
} CALLS[] = {
    {"by_malloc", by_malloc},
    {"by_calloc", by_calloc},
    {"by_realloc", by_realloc},
    {"by_reallocarray", by_reallocarray},
    {"by_posix_memalign", by_posix_memalign},
    {"by_aligned_alloc", by_aligned_alloc},
    {"by_memalign", by_memalign},
    {"by_small_memalign", by_small_memalign},
    {"by_small_posix_memalign", by_small_posix_memalign},
    {"by_valloc", by_valloc},
    {"by_pvalloc", by_pvalloc},
};

#define CALL_COUNT (sizeof CALLS / sizeof CALLS[0])

#endif
