/* A call site for each function of mimalloc that allocates or frees: see sites.h. Blocks that only
 * serve a site come from seed(). */
#include <mimalloc.h>
#include <stdint.h>

#include "sites.h"

static mi_heap_t *heap;
static char text[SIZE], longer_text[2 * SIZE];

static NOINLINE void *seed(void)
{
    return keep(mi_malloc_aligned(16, 64));
}

/* clang-format off */
#define HALF (SIZE / 2)
#define PLAIN(SITE, name, ...) SITE(name, name(__VA_ARGS__), mi_free(block))
#define IN_HEAP_TOO(SITE, name, ...) \
    PLAIN(SITE, mi_##name, __VA_ARGS__) PLAIN(SITE, mi_heap_##name, heap, __VA_ARGS__)
#define ALIGNED_TOO(SITE, name, ...) \
    IN_HEAP_TOO(SITE, name, __VA_ARGS__) \
    IN_HEAP_TOO(SITE, name##_aligned, __VA_ARGS__, 64) \
    IN_HEAP_TOO(SITE, name##_aligned_at, __VA_ARGS__, 64, 16)

#define COMMON_SITES(SITE) \
    ALIGNED_TOO(SITE, malloc, SIZE) \
    ALIGNED_TOO(SITE, zalloc, SIZE) \
    ALIGNED_TOO(SITE, calloc, 2, HALF) \
    ALIGNED_TOO(SITE, realloc, seed(), SIZE) \
    ALIGNED_TOO(SITE, rezalloc, seed(), SIZE) \
    ALIGNED_TOO(SITE, recalloc, seed(), 2, HALF) \
    IN_HEAP_TOO(SITE, malloc_small, SIZE) \
    IN_HEAP_TOO(SITE, mallocn, 2, HALF) \
    IN_HEAP_TOO(SITE, reallocn, seed(), 2, HALF) \
    IN_HEAP_TOO(SITE, reallocf, seed(), SIZE) \
    IN_HEAP_TOO(SITE, strdup, text) \
    IN_HEAP_TOO(SITE, strndup, longer_text, SIZE - 1) \
    IN_HEAP_TOO(SITE, realpath, getenv("LONG_PATH"), NULL) \
    PLAIN(SITE, mi_zalloc_small, SIZE) \
    PLAIN(SITE, mi_mbsdup, (const unsigned char *)text) \
    PLAIN(SITE, mi_memalign, 64, SIZE) \
    PLAIN(SITE, mi_aligned_alloc, 64, SIZE) \
    PLAIN(SITE, mi_reallocarray, seed(), 2, HALF) \
    PLAIN(SITE, mi_aligned_recalloc, seed(), 2, HALF, 64) \
    PLAIN(SITE, mi_aligned_offset_recalloc, seed(), 2, HALF, 64, 16) \
    PLAIN(SITE, mi_new, SIZE) \
    PLAIN(SITE, mi_new_n, 2, HALF) \
    PLAIN(SITE, mi_new_aligned, SIZE, 64) \
    PLAIN(SITE, mi_new_nothrow, SIZE) \
    PLAIN(SITE, mi_new_aligned_nothrow, SIZE, 64) \
    PLAIN(SITE, mi_new_realloc, seed(), SIZE) \
    PLAIN(SITE, mi_new_reallocn, seed(), 2, HALF) \
    PLAIN(SITE, mi_heap_alloc_new, heap, SIZE) \
    PLAIN(SITE, mi_heap_alloc_new_n, heap, 2, HALF) \
    SITE(mi_posix_memalign, mi_posix_memalign(&block, 64, SIZE) ? NULL : block, mi_cfree(block)) \
    SITE(mi_reallocarr, mi_reallocarr(&block, 2, HALF) ? NULL : block, mi_free(block)) \
    SITE(mi_free_size, mi_malloc(SIZE), mi_free_size(block, SIZE)) \
    SITE(mi_free_aligned, mi_malloc_aligned(SIZE, 64), mi_free_aligned(block, 64)) \
    SITE(mi_free_size_aligned, mi_malloc_aligned(SIZE, 64), mi_free_size_aligned(block, SIZE, 64)) \
    SITE(failed_reallocf, mi_malloc(SIZE), CHECK(!mi_reallocf(block, (size_t)keep((void *)-9))))

#if MI_MALLOC_VERSION >= 30400
static size_t usable;
#define THEAP mi_heap_theap(heap)
#define SITES(SITE) \
    COMMON_SITES(SITE) \
    PLAIN(SITE, mi_heap_zalloc_small, heap, SIZE) \
    PLAIN(SITE, mi_theap_malloc, THEAP, SIZE) \
    PLAIN(SITE, mi_theap_zalloc, THEAP, SIZE) \
    PLAIN(SITE, mi_theap_calloc, THEAP, 2, HALF) \
    PLAIN(SITE, mi_theap_malloc_small, THEAP, SIZE) \
    PLAIN(SITE, mi_theap_zalloc_small, THEAP, SIZE) \
    PLAIN(SITE, mi_theap_malloc_aligned, THEAP, SIZE, 64) \
    PLAIN(SITE, mi_theap_realloc, THEAP, seed(), SIZE) \
    PLAIN(SITE, mi_umalloc, SIZE, &usable) \
    PLAIN(SITE, mi_umalloc_small, SIZE, &usable) \
    PLAIN(SITE, mi_umalloc_aligned, SIZE, 64, &usable) \
    PLAIN(SITE, mi_uzalloc_aligned, SIZE, 64, &usable) \
    PLAIN(SITE, mi_ucalloc, 2, HALF, &usable) \
    PLAIN(SITE, mi_urealloc, seed(), SIZE, &usable, &usable) \
    SITE(mi_ufree, mi_malloc(SIZE), mi_ufree(block, &usable)) \
    SITE(mi_free_small, mi_malloc_small(SIZE), mi_free_small(block))
#else
#define SITES(SITE) COMMON_SITES(SITE)
#endif
/* clang-format on */

DEFINE_SITES(SITES)

int main(void)
{
    heap = mi_heap_new();
    CHECK(mi_heap_malloc(heap, 1));
    memset(text, 'x', sizeof text - 1);
    memset(longer_text, 'x', sizeof longer_text - 1);
    serve_sites();
    return 0;
}
