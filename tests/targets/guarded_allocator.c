/* An allocator to preload, whose code can be guarded by aarch64's BTI. Debian's start files are not
 * marked for that, so build it with -nostartfiles. It uses nothing of the C library's allocator.
 * With SKIP_LANDING_PAD set, it calls the second instruction of malloc when it is loaded. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include "target.h"

struct block {
    struct block *next;
    size_t order; /* It has 1 << order bytes, with this header. */
};

static _Alignas(16) char arena[64 << 20];
static size_t used;
static struct block *free_blocks[32];
static atomic_flag is_locked;

static void lock(void)
{
    while (atomic_flag_test_and_set(&is_locked))
        usleep(100);
}

static NOINLINE void *take(size_t size)
{
    size_t order = 5;

    CHECK(size < sizeof arena);
    while ((size_t)1 << order < size + sizeof(struct block))
        order++;
    lock();
    struct block *block = free_blocks[order];
    if (block) {
        free_blocks[order] = block->next;
    } else {
        block = (struct block *)(arena + used);
        used += (size_t)1 << order;
        CHECK(used <= sizeof arena);
    }
    atomic_flag_clear(&is_locked);
    block->order = order;
    return block + 1;
}

static NOINLINE void give_back(void *bytes)
{
    struct block *block = (struct block *)bytes - 1;

    lock();
    block->next = free_blocks[block->order];
    free_blocks[block->order] = block;
    atomic_flag_clear(&is_locked);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names
void *malloc(size_t size)
{
    return keep(take(size));
}

void *calloc(size_t count, size_t size)
{
    return keep(memset(take(count * size), 0, count * size));
}

void *realloc(void *old, size_t size)
{
    void *new = take(size);

    if (old) {
        size_t room = ((size_t)1 << ((struct block *)old - 1)->order) - sizeof(struct block);

        memcpy(new, old, room < size ? room : size);
        give_back(old);
    }
    return new;
}

void free(void *bytes)
{
    if (bytes)
        give_back(bytes);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

__attribute__((constructor)) static void skip_landing_pad(void)
{
    if (getenv("SKIP_LANDING_PAD"))
        keep(((void *(*)(size_t))keep((char *)malloc + sizeof(uint32_t)))(1));
}
