/* Gives a scrape's recording the accounts of the processes' heaps. The server's thread reads them,
 * so no process waits for that. */
#pragma once

#include <stdatomic.h>

#include "session/process_table.h"

/* All zeros is none. */
struct scraped_heaps {
    VEC(struct scraped_heap {
        size_t index; /* of the process */
        const char *allocator;
    })
    running;
    atomic_bool is_cancelled; /* any thread may set it */
};

/* For the tracing thread, while the server's thread waits for the recording. */
void scraped_heaps_list(struct scraped_heaps *heaps, const struct process_table *processes);

/* For the server's thread. The context is the struct scraped_heaps. */
void scraped_heaps_walk(void *context, struct recording *recording);
