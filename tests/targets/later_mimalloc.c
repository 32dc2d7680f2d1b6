/* A library that passes for a later release of mimalloc, with functions that we do not know. Two of
 * them call those that we do know, and two work on their own. */
#include "target.h"

static char arena[1 << 20];
static void *free_list;
static size_t used;

NOINLINE void *mi_malloc(size_t size)
{
    return arena + (used += size) - size;
}

NOINLINE void mi_free(void *block)
{
    *(void **)block = free_list;
    free_list = block;
}

void *mi_malloc_twice(size_t size)
{
    return size > sizeof arena ? NULL : mi_malloc(2 * size);
}

void mi_free_unless_null(void *block)
{
    if (block)
        mi_free(block);
}

void *mi_malloc_quickly(size_t size)
{
    return size < 64 ? arena + (used += 64) - 64 : mi_malloc(size);
}

void mi_free_quickly(void *block)
{
    free_list = block;
}
