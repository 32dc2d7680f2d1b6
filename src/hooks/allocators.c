#include "hooks/allocators.h"

#include <fnmatch.h>
#include <string.h>

const struct allocator ALLOCATORS[] = {
    {
        "jemalloc",
        {"mallocx", "je_mallocx", "_rjem_mallocx"},
        .library = "libjemalloc",
        .new_helpers = {"_Z13fallback_implILb0EEPvm", "_Z15fallbackNewImplILb0EEPvm"},
        .prefix = "je_",
        .entries = {"*allocx", "*smallocx_*"},
        .not_entries = {"*[ns]allocx"},
    },
    {
        "Google's tcmalloc",
        {"TCMallocInternalMalloc"},
        .new_helpers = {"TCMallocInternalNew"},
        /* It ends the process instead. A stand-in would do harm, because its delete may check that
         * a block came from new. */
        .new_never_throws = true,
        .prefix = "",
        .entries = {"TCMallocInternal*New*", "TCMallocInternal*Delete*", "TCMallocInternal*Free*",
                    "TCMallocInternal*[Aa]lloc*", "tcmalloc_size_returning_*", "__size_returning_*",
                    "__alloc_token_*"},
        .not_entries = {"TCMallocInternalMalloc[A-Z]*"},
    },
    {
        "tcmalloc",
        {"tc_malloc"},
        .library = "libtcmalloc",
        .prefix = "tc_",
        .entries = {"tc_*alloc*", "tc_*free*", "tc_new*", "tc_delete*"},
        .not_entries = {"tc_malloc_size", "tc_malloc_stats", "tc_nallocx"},
    },
    {
        "mimalloc",
        {"mi_malloc"},
        .library = "libmimalloc",
        .prefix = "mi_",
        .entries = {"mi_*alloc*", "mi_*free*", "mi_*dup*", "mi_new*", "mi_*destroy*"},
        .not_entries = {"mi_malloc_*size", "mi_register_*", "mi_wdupenv_s"},
    },
    /* Most other allocators define __libc_malloc too. */
    {"glibc", {"gnu_get_libc_version", "_int_malloc"}, .prefix = ""},
    {"musl", {"__libc_malloc_impl", "__dls3"}, .prefix = ""},
};

const size_t ALLOCATOR_COUNT = COUNT_OF(ALLOCATORS);

const struct foreign_allocator FOREIGN_ALLOCATORS[] = {
    {"scalable_malloc", "scalable_free"}, /* oneTBB */
    {"rpmalloc", "rpfree"},
    {"sn_malloc", "sn_free"},           /* snmalloc */
    {"GC_malloc", NULL},                /* Boehm's garbage collector */
    {"__rust_alloc", "__rust_dealloc"}, /* whatever a Rust program has made its global allocator */
};

const size_t FOREIGN_ALLOCATOR_COUNT = COUNT_OF(FOREIGN_ALLOCATORS);

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count && patterns[i]; i++) {
        if ((patterns[i][0] == '*' || patterns[i][0] == name[0]) &&
            fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}

bool allocator_has_entry(const struct allocator *allocator, const char *name)
{
    /* A program may have a million mangled names, and they are quickly told apart. */
    return strncmp(name, "_Z", 2) != 0 &&
           matches_any(allocator->entries, COUNT_OF(allocator->entries), name) &&
           !matches_any(allocator->not_entries, COUNT_OF(allocator->not_entries), name);
}

bool allocator_entry_frees(const char *name)
{
    static const char *const FREES[] = {"*[Ff]ree*", "*[Dd]elete*", "*destroy*", "*dallocx*"};
    return matches_any(FREES, COUNT_OF(FREES), name);
}

bool allocator_is_library(const char *path)
{
    const char *name = basename(path);
    for (size_t i = 0; i < ALLOCATOR_COUNT; i++) {
        const char *library = ALLOCATORS[i].library;
        if (library && strncmp(name, library, strlen(library)) == 0)
            return true;
    }
    return false;
}
