#include "hooks/signatures.h"

#include <string.h>

/* clang-format off */
#define ALLOCATE(name, ...) {name, .spec = {ROLE_ALLOCATE, __VA_ARGS__}}
#define RESIZE(name, ...)   {name, .spec = {ROLE_RESIZE, __VA_ARGS__}}
#define FREE(name)          {name, .spec = {ROLE_FREE, .block = 1}}
#define NEW(name, ...)      {name, {ROLE_ALLOCATE, .size = 1, __VA_ARGS__}, .is_operator = true}
#define DELETE(name)        {name, {ROLE_FREE, .block = 1}, .is_operator = true}
#define OPAQUE(name)        {name, .spec = {.role = ROLE_OPAQUE}}
#define MAPPING(name, which) {name, .spec = {.role = (which)}, .is_for_residency = true}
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
    RESIZE(prefix "xallocx", .block = 1, .size = 2, .result = RESULT_SIZE), \
    FREE(prefix "dallocx"), FREE(prefix "sdallocx")

/* Each of these has variants whose first argument is a heap, or a thread's part of one. `n` is the
 * position of the first argument after that: 1 if there is none, else 2. */
#define MIMALLOC(prefix, n) \
    ALLOCATE(prefix "zalloc", .size = (n)), \
    ALLOCATE(prefix "malloc_small", .size = (n)), \
    ALLOCATE(prefix "zalloc_small", .size = (n)), \
    ALLOCATE(prefix "mallocn", .count = (n), .size = (n) + 1), \
    ALLOCATE(prefix "strdup", .result = RESULT_STRING), \
    ALLOCATE(prefix "strndup", .result = RESULT_STRING), \
    ALLOCATE(prefix "realpath", .result = RESULT_STRING, .buffer = (n) + 1), \
    RESIZE(prefix "reallocf", .block = (n), .size = (n) + 1, .frees_on_failure = true), \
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

#define MIMALLOC_IN_HEAP(prefix) \
    MIMALLOC(prefix, 2), \
    ALLOCATE(prefix "malloc", .size = 2), \
    ALLOCATE(prefix "calloc", .count = 2, .size = 3), \
    RESIZE(prefix "realloc", .block = 2, .size = 3)

/* These throw where `other` returns NULL. Both take the same first argument. */
#define THROWING(name, other, ...) \
    {name, {__VA_ARGS__, .throws = true, .passed_first = 1}, .stand_in = (other)}

/* `hint` is empty, or the mangled type of a last argument. */
#define NEWS(new, hint) \
    NEW(new hint, .throws = true), \
    NEW(new "St11align_val_t" hint, .throws = true, .passed_first = 2), \
    NEW(new "RKSt9nothrow_t" hint, .throws = false), \
    NEW(new "St11align_val_tRKSt9nothrow_t" hint, .throws = false)

#define DELETES(delete) \
    DELETE(delete), DELETE(delete "m"), DELETE(delete "RKSt9nothrow_t"), \
    DELETE(delete "St11align_val_t"), DELETE(delete "mSt11align_val_t"), \
    DELETE(delete "St11align_val_tRKSt9nothrow_t")

/* These return the block, and in a second register its capacity. */
#define SIZE_RETURNING(new, suffix) \
    NEW(new suffix, .throws = false), NEW(new "_aligned" suffix, .throws = false), \
    NEW(new "_hot_cold" suffix, .throws = false), \
    NEW(new "_aligned_hot_cold" suffix, .throws = false)

#define ALL_NEWS(prefix) \
    NEWS(prefix "_Znwm", ""), NEWS(prefix "_Znam", ""), \
    NEWS(prefix "_Znwm", "12__hot_cold_t"), NEWS(prefix "_Znam", "12__hot_cold_t"), \
    SIZE_RETURNING(prefix "__size_returning_new", "")

/* Where two names share an address, the first is used. */
static const struct signature TABLE[] = {
    STANDARD(""),
    JEMALLOC(""),
    STANDARD("je_"), JEMALLOC("je_"),
    STANDARD("_rjem_"), JEMALLOC("_rjem_"),

    STANDARD("tc_"),
    ALLOCATE("tc_malloc_skip_new_handler", .size = 1),
    ALLOCATE("tc_new", .size = 1, .throws = true),
    ALLOCATE("tc_new_aligned", .size = 1, .throws = true, .passed_first = 2),
    ALLOCATE("tc_new_nothrow", .size = 1),
    ALLOCATE("tc_new_aligned_nothrow", .size = 1),
    FREE("tc_delete_nothrow"), FREE("tc_delete_aligned"), FREE("tc_delete_aligned_nothrow"),
    FREE("tc_delete_sized_aligned"),

    STANDARD("mi_"), MIMALLOC("mi_", 1), MIMALLOC_IN_HEAP("mi_heap_"), MIMALLOC_IN_HEAP("mi_theap_"),
    ALLOCATE("mi_umalloc", .size = 1),
    ALLOCATE("mi_umalloc_small", .size = 1),
    ALLOCATE("mi_umalloc_aligned", .size = 1),
    ALLOCATE("mi_theap_umalloc", .size = 2),
    ALLOCATE("mi_uzalloc", .size = 1),
    ALLOCATE("mi_uzalloc_small", .size = 1),
    ALLOCATE("mi_uzalloc_aligned", .size = 1),
    ALLOCATE("mi_ucalloc", .count = 1, .size = 2),
    RESIZE("mi_urealloc", .block = 1, .size = 2),
    RESIZE("mi_aligned_recalloc", .block = 1, .count = 2, .size = 3),
    RESIZE("mi_aligned_offset_recalloc", .block = 1, .count = 2, .size = 3),
    ALLOCATE("mi_mbsdup", .result = RESULT_STRING),
    ALLOCATE("mi_new", .size = 1, .throws = true),
    ALLOCATE("mi_new_aligned", .size = 1, .throws = true, .passed_first = 2),
    ALLOCATE("mi_new_n", .count = 1, .size = 2, .throws = true),
    ALLOCATE("mi_new_nothrow", .size = 1),
    ALLOCATE("mi_new_aligned_nothrow", .size = 1),
    THROWING("mi_heap_alloc_new", "mi_heap_malloc", ROLE_ALLOCATE, .size = 2),
    THROWING("mi_heap_alloc_new_n", "mi_heap_malloc", ROLE_ALLOCATE, .count = 2, .size = 3),
    THROWING("mi_theap_alloc_new", "mi_theap_malloc", ROLE_ALLOCATE, .size = 2),
    THROWING("mi_theap_alloc_new_n", "mi_theap_malloc", ROLE_ALLOCATE, .count = 2, .size = 3),
    ALLOCATE("mi_theap_alloc_new_nothrow", .size = 2),
    THROWING("mi_new_realloc", "mi_realloc", ROLE_RESIZE, .block = 1, .size = 2),
    THROWING("mi_new_reallocn", "mi_realloc", ROLE_RESIZE, .block = 1, .count = 2, .size = 3),
    FREE("mi_free_size"), FREE("mi_free_aligned"), FREE("mi_free_size_aligned"),
    FREE("mi_free_small"), FREE("mi_ufree"), FREE("mi_free_small_nonnull"),
    FREE("mi_free_small_local"), FREE("mi_free_small_local_nonnull"),
    {"mi_heap_destroy", {.role = ROLE_FREE_HEAP}, .stand_in = "mi_heap_visit_blocks"},
    OPAQUE("mi_subproc_destroy"), OPAQUE("mi_reallocarr"), OPAQUE("mi_wcsdup"), OPAQUE("mi_dupenv_s"),
    OPAQUE("mi_wmalloc_small"), OPAQUE("mi_wzalloc_small"),
    OPAQUE("mi_theap_wmalloc_small"), OPAQUE("mi_theap_wzalloc_small"),

    ALL_NEWS(""), DELETES("_ZdlPv"), DELETES("_ZdaPv"),

    /* Google's tcmalloc. A program that is linked without it may have fallbacks of these names,
     * which call new or malloc. clang's -fsanitize=alloc-token calls those with a token. */
    SIZE_RETURNING("tcmalloc_size_returning_operator_new", ""),
    SIZE_RETURNING("tcmalloc_size_returning_operator_new", "_nothrow"),
    {"alloc_at_least", {ROLE_ALLOCATE, .size = 1}, .is_operator = true},
    {"aligned_alloc_at_least", {ROLE_ALLOCATE, .size = 2}, .is_operator = true},
    STANDARD("__alloc_token_0_"), ALL_NEWS("__alloc_token_0_"),
    STANDARD("__alloc_token_1_"), ALL_NEWS("__alloc_token_1_"),

    LOADER,

    /* These come last, and MAPPING_SIGNATURES counts them. */
    MAPPING("mmap", ROLE_MAP), MAPPING("mmap64", ROLE_MAP),
    MAPPING("munmap", ROLE_UNMAP), MAPPING("mremap", ROLE_REMAP),
};

#define MAPPING_SIGNATURES 4

const struct signature LOADER_SIGNATURE = LOADER;
/* clang-format on */

const struct signatures KNOWN_SIGNATURES = {TABLE, COUNT_OF(TABLE) - MAPPING_SIGNATURES};
const struct signatures KNOWN_AND_MAPPING_SIGNATURES = {TABLE, COUNT_OF(TABLE)};

const struct signature *signatures_find(struct signatures signatures, const char *name)
{
    for (size_t i = 0; i < signatures.count; i++) {
        if (strcmp(signatures.items[i].name, name) == 0)
            return &signatures.items[i];
    }
    return NULL;
}
