#include "hooks/signatures.h"

/* clang-format off */
#define ALLOCATE(name, ...) {name, .spec = {ROLE_ALLOCATE, __VA_ARGS__}}
#define RESIZE(name, ...)   {name, .spec = {ROLE_RESIZE, __VA_ARGS__}}
#define FREE(name)          {name, .spec = {ROLE_FREE, .block = 1}}
#define NEW(name, ...)      {name, {ROLE_ALLOCATE, .size = 1, __VA_ARGS__}, .is_operator = true}
#define DELETE(name)        {name, {ROLE_FREE, .block = 1}, .is_operator = true}
#define LOADER              {"_dl_debug_state", .spec = {.role = ROLE_LOADER}}

#define STANDARD(prefix) \
    {prefix "malloc", {ROLE_ALLOCATE, .size = 1}, .essential = true}, \
    {prefix "free", {ROLE_FREE, .block = 1}, .essential = true}, \
    {prefix "realloc", {ROLE_RESIZE, .block = 1, .size = 2, .tail_calls = true}, .essential = true}, \
    ALLOCATE(prefix "calloc", .count = 1, .size = 2), \
    RESIZE(prefix "reallocarray", .block = 1, .count = 2, .size = 3, .tail_calls = true), \
    ALLOCATE(prefix "posix_memalign", .out = 1, .size = 3), \
    ALLOCATE(prefix "aligned_alloc", .size = 2, .tail_calls = true), \
    ALLOCATE(prefix "memalign", .size = 2, .tail_calls = true), \
    ALLOCATE(prefix "valloc", .size = 1, .tail_calls = true), \
    ALLOCATE(prefix "pvalloc", .size = 1, .tail_calls = true), \
    FREE(prefix "cfree"), FREE(prefix "free_sized"), FREE(prefix "free_aligned_sized")

#define JEMALLOC(prefix) \
    ALLOCATE(prefix "mallocx", .size = 1), \
    RESIZE(prefix "rallocx", .block = 1, .size = 2), \
    FREE(prefix "dallocx"), FREE(prefix "sdallocx")

/* Each of these has an mi_heap_ variant whose first argument is a heap. `n` is the position of the
 * first argument after that heap: 1 if there is none, else 2. */
#define MIMALLOC(prefix, n) \
    ALLOCATE(prefix "zalloc", .size = (n)), \
    ALLOCATE(prefix "malloc_small", .size = (n)), \
    ALLOCATE(prefix "zalloc_small", .size = (n)), \
    ALLOCATE(prefix "mallocn", .count = (n), .size = (n) + 1), \
    RESIZE(prefix "reallocf", .block = (n), .size = (n) + 1), \
    RESIZE(prefix "reallocn", .block = (n), .count = (n) + 1, .size = (n) + 2), \
    RESIZE(prefix "rezalloc", .block = (n), .size = (n) + 1), \
    RESIZE(prefix "recalloc", .block = (n), .count = (n) + 1, .size = (n) + 2), \
    MIMALLOC_ALIGNED(prefix, "_aligned", n), MIMALLOC_ALIGNED(prefix, "_aligned_at", n)

#define MIMALLOC_ALIGNED(prefix, suffix, n) \
    ALLOCATE(prefix "malloc" suffix, .size = (n)), \
    ALLOCATE(prefix "zalloc" suffix, .size = (n)), \
    ALLOCATE(prefix "calloc" suffix, .count = (n), .size = (n) + 1), \
    RESIZE(prefix "realloc" suffix, .block = (n), .size = (n) + 1), \
    RESIZE(prefix "rezalloc" suffix, .block = (n), .size = (n) + 1), \
    RESIZE(prefix "recalloc" suffix, .block = (n), .count = (n) + 1, .size = (n) + 2)

#define OPERATORS(new, delete) \
    NEW(new, .throws = true), \
    NEW(new "St11align_val_t", .throws = true, .alignment = 2), \
    NEW(new "RKSt9nothrow_t", .throws = false), \
    NEW(new "St11align_val_tRKSt9nothrow_t", .throws = false), \
    DELETE(delete), DELETE(delete "m"), DELETE(delete "RKSt9nothrow_t"), \
    DELETE(delete "St11align_val_t"), DELETE(delete "mSt11align_val_t"), \
    DELETE(delete "St11align_val_tRKSt9nothrow_t")

/* Where two names share an address, the first is used. */
static const struct signature TABLE[] = {
    STANDARD(""),
    JEMALLOC(""),
    STANDARD("je_"), JEMALLOC("je_"),
    STANDARD("_rjem_"), JEMALLOC("_rjem_"),

    STANDARD("tc_"),
    ALLOCATE("tc_malloc_skip_new_handler", .size = 1),
    ALLOCATE("tc_new", .size = 1, .throws = true),
    ALLOCATE("tc_new_aligned", .size = 1, .throws = true, .alignment = 2),
    ALLOCATE("tc_new_nothrow", .size = 1),
    ALLOCATE("tc_new_aligned_nothrow", .size = 1),
    FREE("tc_delete_nothrow"), FREE("tc_delete_aligned"), FREE("tc_delete_aligned_nothrow"),
    FREE("tc_delete_sized_aligned"),

    STANDARD("mi_"), MIMALLOC("mi_", 1), MIMALLOC("mi_heap_", 2),
    ALLOCATE("mi_heap_malloc", .size = 2),
    ALLOCATE("mi_heap_calloc", .count = 2, .size = 3),
    RESIZE("mi_heap_realloc", .block = 2, .size = 3),
    ALLOCATE("mi_new", .size = 1, .throws = true),
    ALLOCATE("mi_new_aligned", .size = 1, .throws = true, .alignment = 2),
    ALLOCATE("mi_new_n", .count = 1, .size = 2, .throws = true),
    ALLOCATE("mi_new_nothrow", .size = 1),
    ALLOCATE("mi_new_aligned_nothrow", .size = 1),
    FREE("mi_free_size"), FREE("mi_free_aligned"), FREE("mi_free_size_aligned"),

    OPERATORS("_Znwm", "_ZdlPv"), OPERATORS("_Znam", "_ZdaPv"),
    LOADER,
};

const struct signature LOADER_SIGNATURE = LOADER;

const struct allocator ALLOCATORS[] = {
    {"jemalloc", {"mallocx", "je_mallocx", "_rjem_mallocx"}, "libjemalloc", "_Z13fallback_implILb0EEPvm", "je_"},
    {"tcmalloc", {"tc_malloc"}, "libtcmalloc", NULL, "tc_"},
    {"mimalloc", {"mi_malloc"}, "libmimalloc", NULL, "mi_"},
    {"glibc", {"__libc_malloc"}, NULL, NULL, ""},
    {"musl", {"__libc_malloc_impl", "__dls3"}, NULL, NULL, ""},
};
/* clang-format on */

const struct signatures KNOWN_SIGNATURES = {TABLE, COUNT_OF(TABLE)};
const size_t ALLOCATOR_COUNT = COUNT_OF(ALLOCATORS);
