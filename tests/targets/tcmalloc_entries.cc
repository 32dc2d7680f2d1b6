/* A library to preload into a program that exports Google's tcmalloc. In place of that program, it
 * serves a call site for each function that allocates or frees: see sites.h. */
#include <malloc.h>

#include <cstdint>
#include <new>

#include "sites.h"

enum class __hot_cold_t : uint8_t {
};

struct sized_block {
    void *block;
    size_t capacity;
};

void *operator new(size_t, __hot_cold_t);
void *operator new[](size_t, __hot_cold_t);
void *operator new(size_t, std::align_val_t, __hot_cold_t);
void *operator new(size_t, const std::nothrow_t &, __hot_cold_t) noexcept;
void *operator new[](size_t, std::align_val_t, const std::nothrow_t &, __hot_cold_t) noexcept;
void operator delete(void *, size_t) noexcept;
void operator delete[](void *, size_t, std::align_val_t) noexcept;

/* clang-format off */
#define RETURNING(suffix) tcmalloc_size_returning_operator_##suffix

extern "C" {
sized_block RETURNING(new)(size_t);
sized_block RETURNING(new_nothrow)(size_t);
sized_block RETURNING(new_hot_cold)(size_t, __hot_cold_t);
sized_block RETURNING(new_hot_cold_nothrow)(size_t, __hot_cold_t);
sized_block RETURNING(new_aligned)(size_t, std::align_val_t);
sized_block RETURNING(new_aligned_nothrow)(size_t, std::align_val_t);
sized_block RETURNING(new_aligned_hot_cold)(size_t, std::align_val_t, __hot_cold_t);
sized_block RETURNING(new_aligned_hot_cold_nothrow)(size_t, std::align_val_t, __hot_cold_t);
void free_sized(void *, size_t) noexcept;
void free_aligned_sized(void *, size_t, size_t) noexcept;
void sdallocx(void *, size_t, int);

static void *checked(sized_block result)
{
    CHECK(result.capacity == malloc_usable_size(result.block));
    return result.block;
}

static NOINLINE void *seed()
{
    return keep(malloc(16));
}

#define WIDE std::align_val_t(64)
#define COLD __hot_cold_t(0)
#define SIZED(SITE, suffix, ...) \
    SITE(sized_##suffix, checked(RETURNING(suffix)(__VA_ARGS__)), operator delete(block))

#define SITES(SITE) \
    SITE(malloc, malloc(SIZE), free(block)) \
    SITE(calloc, calloc(2, SIZE / 2), free_sized(block, SIZE)) \
    SITE(realloc, realloc(seed(), SIZE), free(block)) \
    SITE(reallocarray, reallocarray(seed(), 2, SIZE / 2), free(block)) \
    SITE(sdallocx, malloc(SIZE), sdallocx(block, SIZE, 0)) \
    SITE(aligned_alloc, aligned_alloc(64, SIZE), free_aligned_sized(block, 64, SIZE)) \
    SITE(memalign, memalign(64, SIZE), free(block)) \
    SITE(posix_memalign, posix_memalign(&block, 64, SIZE) ? nullptr : block, free(block)) \
    SITE(valloc, valloc(SIZE), free(block)) \
    SITE(pvalloc, pvalloc(SIZE), free(block)) \
    SITE(new, operator new(SIZE), operator delete(block, SIZE)) \
    SITE(new_nothrow, operator new(SIZE, std::nothrow), operator delete(block, std::nothrow)) \
    SITE(new_aligned, operator new[](SIZE, WIDE), operator delete[](block, SIZE, WIDE)) \
    SITE(new_all, operator new(SIZE, WIDE, std::nothrow), operator delete(block, WIDE)) \
    SITE(cold, operator new(SIZE, COLD), operator delete(block)) \
    SITE(cold_array, operator new[](SIZE, COLD), operator delete[](block)) \
    SITE(cold_aligned, operator new(SIZE, WIDE, COLD), operator delete(block, WIDE)) \
    SITE(cold_nothrow, operator new(SIZE, std::nothrow, COLD), operator delete(block)) \
    SITE(cold_all, operator new[](SIZE, WIDE, std::nothrow, COLD), operator delete[](block, WIDE)) \
    SIZED(SITE, new, SIZE) \
    SIZED(SITE, new_nothrow, SIZE) \
    SIZED(SITE, new_hot_cold, SIZE, COLD) \
    SIZED(SITE, new_hot_cold_nothrow, SIZE, COLD) \
    SIZED(SITE, new_aligned, SIZE, WIDE) \
    SIZED(SITE, new_aligned_nothrow, SIZE, WIDE) \
    SIZED(SITE, new_aligned_hot_cold, SIZE, WIDE, COLD) \
    SIZED(SITE, new_aligned_hot_cold_nothrow, SIZE, WIDE, COLD)
/* clang-format on */

DEFINE_SITES(SITES) /* NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks) */
}

__attribute__((constructor)) static void take_over()
{
    serve_sites();
    _exit(0);
}
