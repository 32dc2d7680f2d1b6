/* Searches memory for a structure, by a test of each aligned position. */
#pragma once

#include "target/reader.h"

/* The test may read this many words. Those past the end of the resident run are zeros. */
#define SEARCH_WORDS 24

/* Calls `test` for each word of the process's own pages in `where`, the highest range first, until
 * it returns false. That order starts with the loader and the C library. It is inline so that the
 * test is too. */
static inline void word_search(struct reader *reader, const range_list *where,
                               bool (*test)(void *context, uint64_t address, const uint64_t *words),
                               void *context)
{
    const size_t overlap = SEARCH_WORDS * sizeof(uint64_t);
    struct window window = {.reader = reader};
    bool goes_on = true;
    for (size_t i = where->count; goes_on && i-- > 0;) {
        RANGE_EACH_PART (part, &reader->pages.anonymous, where->items[i]) {
            for (uint64_t at = part.start, size; goes_on && at < part.end; at += size) {
                size = min_u64(part.end - at, WINDOW_SIZE - overlap);
                const uint64_t *words = window_at(&window, at, size + overlap, 0);
                for (size_t word = 0; goes_on && word < size / sizeof *words; word++)
                    goes_on = test(context, at + word * sizeof *words, words + word);
            }
        }
    }
    window_release(&window);
}
