#include "base/reserve.h"

#include <malloc.h>
#include <string.h>

/* Each block follows its size. No byte is used twice. */
static char memory[4 << 20];
static size_t used;
static _Thread_local bool is_open;

void reserve_open(void)
{
    is_open = true;
}

bool reserve_is_open(void)
{
    return is_open;
}

void *reserve_take(size_t alignment, size_t count, size_t size)
{
    size_t bytes;
    if (!is_open || __builtin_mul_overflow(count, size, &bytes))
        return NULL;
    uintptr_t base = (uintptr_t)memory;
    size_t start = align_up(base + used + sizeof bytes, alignment) - base;
    if (start >= sizeof memory || bytes > sizeof memory - start)
        return NULL;
    memcpy(memory + start - sizeof bytes, &bytes, sizeof bytes);
    used = start + bytes;
    return memory + start;
}

static bool is_in_reserve(const void *block)
{
    return (uintptr_t)block - (uintptr_t)memory < sizeof memory;
}

bool reserve_guards(const void *block)
{
    return is_open || is_in_reserve(block);
}

size_t reserve_size_of(void *block)
{
    return is_in_reserve(block) ? ((size_t *)block)[-1] : malloc_usable_size(block);
}

/* The linker's --wrap=free sends our calls of free() here, and those of static libraries. */
void __real_free(void *block);

void __wrap_free(void *block)
{
    if (!reserve_guards(block))
        __real_free(block);
}
