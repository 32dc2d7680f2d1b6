/* The pages that a process has at one moment. All zeros is that of a program that has yet to run.
 */
#pragma once

#include "target/reader.h"

struct footprint {
    struct maps maps;
    range_list occupied; /* in RAM or swap */
    int64_t counted;     /* the same, in bytes as the kernel counts them */
    uint64_t huge_bytes;

    /* An even sample of the new parts of huge pages found these to hold only zeros. */
    VEC(uint64_t) empty_pages;
    uint64_t bytes_per_empty_page;
};

/* Refreshes the reader, and takes its mappings over. `left_out` must be sorted. What is new follows
 * from `earlier`; with NULL, no page is sampled. Returns false if the process is gone. */
bool footprint_read(struct footprint *footprint, struct reader *reader, const range_list *left_out,
                    const struct footprint *earlier);

void footprint_release(struct footprint *footprint);
