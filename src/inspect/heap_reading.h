/* One walk of a process's heap, by each walker that knows it. */
#pragma once

#include "inspect/walker.h"
#include "output/memory_account.h"

struct heap_reading {
    enum heap_allocator allocator; /* HEAP_UNKNOWN if there is no walk that can be relied on */
    struct heap_map map;           /* of all its allocators together, with the lists sorted */
    bool has_glibc_blocks;
    bool is_partial;
    char note[ACCOUNT_NOTE_SIZE]; /* as in struct memory_account */
};

/* `allocator` is as for account_read(). `visit`, which may be NULL, gets the blocks of one
 * allocator in order of address, and then those of the next. Call heap_reading_release() after. */
void heap_reading_take(struct heap_reading *heap, struct subject *subject, const char *allocator,
                       void (*visit)(void *context, uint64_t address, uint64_t size),
                       void *context);

void heap_reading_release(struct heap_reading *heap);

/* Why the work has stopped, as a clause; or NULL if it may go on. */
const char *heap_reading_interruption(const struct subject *subject);
