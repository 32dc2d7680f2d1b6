/* The process under inspection, as far as it is known before its heap is read. */
#pragma once

#include "inspect/progress.h"
#include "inspect/thread_blocks.h"
#include "procfs/status.h"

struct subject {
    struct reader *reader;
    struct progress *progress;
    /* The writable segments of the modules, each with the anonymous mapping that follows it. That
     * mapping is the module's bss, and may have merged with others above it. */
    range_list module_data;
    thread_block_list threads;
    struct status status; /* of the same moment as the reader's pages; zeros for a core file */
};

/* Refreshes the reader, and finds the rest anew. `states` are the threads as far as they are known,
 * or NULL. */
void subject_refresh(struct subject *subject, const thread_state_list *states);

void subject_release(struct subject *subject);
