/* What one process's memory consists of at one moment. All zeros is an account that was not
 * made. */
#pragma once

#include "base/common.h"

#define UNKNOWN_FIGURE (-1)
#define ACCOUNT_NOTE_SIZE 256

enum heap_allocator {
    HEAP_UNKNOWN, /* its structures were not read */
    HEAP_GLIBC,
    HEAP_JEMALLOC,
};

/* Sizes are in bytes. Any figure may be UNKNOWN_FIGURE; of a core file, all resident ones are. */
struct memory_account {
    bool was_made;
    int64_t rss;

    /* The resident parts, which add up to `rss`. The bytes of an unknown part are in
     * `other_anonymous`. */
    int64_t malloc_in_use, malloc_free, thread_stacks, other_anonymous, files, shared;

    int64_t malloc_allocated; /* as the allocator counts, resident or not */
    int64_t swap, huge_pages;
    int64_t trimmable; /* what malloc_trim would return; unknown for other allocators than glibc */
    int64_t blocks;    /* in use */
    int64_t arenas, threads;
    enum heap_allocator allocator; /* the one that has the most memory */

    bool is_partial; /* the allocator's figures leave some of the heap out */
    /* Why the allocator's figures are unknown or partial, as a clause such as "it uses tcmalloc,
     * whose heap cannot be read"; or "". */
    char note[ACCOUNT_NOTE_SIZE];
};

/* An account's figures, under the names that formats give them. */
struct account_figures {
    struct account_figure {
        const char *name;
        int64_t value; /* UNKNOWN_FIGURE too if the account was not made */
    } all[13];
};

struct account_figures account_figures(const struct memory_account *account);

/* "glibc" or "jemalloc"; NULL if it is unknown. */
const char *account_allocator_name(const struct memory_account *account);
