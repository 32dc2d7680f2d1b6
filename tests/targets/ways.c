/* The one program that test_build_variants.py builds in many ways, as C or as C++. It first says
 * the names of its call sites. For a line "ROUNDS", each site allocates 256 bytes ROUNDS times, and
 * the blocks of every second round are released.
 *
 * PREFIX is prepended to the allocator's symbols. WITH_JEMALLOC, WITH_MIMALLOC and WITH_POOL add
 * the sites that need those. */
#include <stdlib.h>

#include "target.h"

#define SIZE 256

#ifdef __cplusplus
#include <new>
extern "C" {
#endif

#ifdef PREFIX
#define PASTE(prefix, name) prefix##name
#define JOIN(prefix, name) PASTE(prefix, name)
#define OWN(name) JOIN(PREFIX, name)
void *OWN(malloc)(size_t size);
void *OWN(calloc)(size_t count, size_t size);
void *OWN(realloc)(void *block, size_t size);
void *OWN(memalign)(size_t alignment, size_t size);
int OWN(posix_memalign)(void **block, size_t alignment, size_t size);
void OWN(free)(void *block);
#else
#include <malloc.h>
#define OWN(name) name
#endif

/* clang-format off */
#define STANDARD_SITES(SITE) \
    SITE(malloc, OWN(malloc)(SIZE), OWN(free)(block)) \
    SITE(calloc, OWN(calloc)(2, SIZE / 2), OWN(free)(block)) \
    SITE(realloc, OWN(realloc)(keep(NULL), SIZE), OWN(free)(block)) \
    SITE(memalign, OWN(memalign)(8, SIZE), OWN(free)(block)) \
    SITE(posix_memalign, OWN(posix_memalign)(&block, 64, SIZE) ? NULL : block, OWN(free)(block))

#ifdef __cplusplus
#define WIDE std::align_val_t(64)
#define NEW_SITES(SITE) \
    SITE(new, operator new(SIZE), operator delete(block)) \
    SITE(new_sized, operator new(SIZE), operator delete(block, SIZE)) \
    SITE(new_array, new char[SIZE], delete[] static_cast<char *>(block)) \
    SITE(new_nothrow, new (std::nothrow) char[SIZE], operator delete[](block, std::nothrow)) \
    SITE(new_aligned, operator new(SIZE, WIDE), operator delete(block, WIDE)) \
    SITE(new_all, operator new[](SIZE, WIDE, std::nothrow), operator delete[](block, SIZE, WIDE))
#else
#define NEW_SITES(SITE)
#endif

#if defined WITH_JEMALLOC
void *OWN(mallocx)(size_t size, int flags);
void *OWN(rallocx)(void *block, size_t size, int flags);
void OWN(dallocx)(void *block, int flags);
void OWN(sdallocx)(void *block, size_t size, int flags);
size_t OWN(xallocx)(void *block, size_t size, size_t extra, int flags);
static NOINLINE void *seed(size_t size) { return keep(OWN(mallocx)(size, 0)); }
#define IN_PLACE(size) (OWN(xallocx)(block, size, 0, 0) >= (size))
#define OWN_SITES(SITE) \
    SITE(xallocx, (block = seed(SIZE - 1), !IN_PLACE(2 * SIZE) && IN_PLACE(SIZE) ? block : NULL), \
         OWN(dallocx)(block, 0)) \
    SITE(mallocx, OWN(mallocx)(SIZE, 0), OWN(sdallocx)(block, SIZE, 0)) \
    SITE(rallocx, OWN(rallocx)(seed(8), SIZE, 0), OWN(dallocx)(block, 0))
#elif defined WITH_MIMALLOC
#include <mimalloc.h>
#define OWN_SITES(SITE) \
    SITE(zalloc, mi_zalloc(SIZE), mi_free_size(block, SIZE)) \
    SITE(small, mi_malloc_small(SIZE), mi_free(block)) \
    SITE(mallocn, mi_mallocn(2, SIZE / 2), mi_free(block)) \
    SITE(aligned, mi_malloc_aligned(SIZE, 128), mi_free_aligned(block, 128)) \
    SITE(recalloc, mi_recalloc(NULL, 2, SIZE / 2), mi_free(block)) \
    SITE(new_n, mi_new_n(2, SIZE / 2), mi_free(block)) \
    SITE(valloc, mi_valloc(SIZE), mi_cfree(block)) \
    SITE(heap, mi_heap_calloc(mi_heap_get_default(), 2, SIZE / 2), mi_free(block))
#elif defined WITH_POOL
static char pool[16 << 20], *pool_top = pool;
NOINLINE void *pool_take(char **top, size_t size) { return (*top += size) - size; }
NOINLINE void pool_give(char **top, void *block) { CHECK((char *)block < *top); }
#define OWN_SITES(SITE) SITE(pool, pool_take(&pool_top, SIZE), pool_give(&pool_top, block))
#else
#define OWN_SITES(SITE)
#endif

#ifdef ALSO_LIBC /* a second allocator */
#define LIBC_SITES(SITE) SITE(libc, malloc(SIZE), free(block))
#else
#define LIBC_SITES(SITE)
#endif

#define SITES(SITE) STANDARD_SITES(SITE) NEW_SITES(SITE) OWN_SITES(SITE) LIBC_SITES(SITE)

#define DEFINE(name, allocate, release) \
    NOINLINE void site_##name(bool short_lived) \
    { \
        void *block = NULL; \
        block = keep(allocate); \
        CHECK(block); \
        if (short_lived) \
            release; \
    }
#define CALL(name, allocate, release) site_##name(short_lived);
#define NAME(name, allocate, release) " site_" #name
/* clang-format on */

SITES(DEFINE)

static inline __attribute__((always_inline)) void inlined(bool short_lived){SITES(CALL)}

NOINLINE void outer(unsigned long rounds)
{
    for (unsigned long round = 0; round < rounds; round++)
        inlined(round % 2);
}

#ifdef __cplusplus
}
#endif

int main(void)
{
    char line[32];

    for (say(SITES(NAME)); read_line(line, sizeof line); say("done"))
        outer(strtoul(line, NULL, 10));
    return 0;
}
