/* Which pages of a process are in RAM, from /proc/PID/pagemap. Asking faults nothing in, and holds
 * the process's mmap lock only briefly at a time. */
#pragma once

#include <sys/types.h>

#include "base/range_list.h"

/* All zeros is no pages. */
struct page_sets {
    range_list resident;
    range_list anonymous; /* the resident pages that are neither a file's nor shared memory */
    range_list swapped;
    range_list huge;
    bool lacks_huge_pages; /* the kernel is too old to tell them here */
};

void page_sets_release(struct page_sets *sets);

/* Returns a descriptor, or -1 with errno set. */
int pagemap_open(pid_t tid);

/* Adds the pages of a range, which must lie above those added before. Before Linux 6.7 that takes
 * about a second for each TiB of the range, and pages that were only ever read count as resident.
 * A page that the kernel is migrating looks swapped: it counts as resident unless `has_swap` says
 * that the process has pages in swap. */
void pagemap_add_pages(int pagemap, struct range range, bool has_swap, struct page_sets *sets);

/* The bytes in huge pages: from the sets of all the process's pages, or else from smaps_rollup. */
uint64_t pagemap_count_huge_bytes(const struct page_sets *sets, pid_t tid);
