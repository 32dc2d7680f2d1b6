/* A library with an allocator of its own, for unloads_allocator.c. */
#include <stddef.h>

static _Alignas(16) char arena[4096];
static volatile size_t used;

void *malloc(size_t size)
{
    size_t start = used;

    used = start + size;
    return arena + start;
}

void free(void *block)
{
    if (block)
        used = 0;
}
