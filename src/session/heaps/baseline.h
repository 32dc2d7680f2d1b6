/* What a process had when we attached: its pages, and the layout of its heap. A worker reads them,
 * and any thread may use what it has finished. */
#pragma once

#include "base/worker.h"
#include "growth/evidence.h"

/* All zeros is an unknown one. */
struct baseline {
    bool is_empty; /* the program had yet to run */
    struct baseline_job *pages, *walk;
    range_list mapped; /* when the hooks were placed, which is a little later */
};

/* Each starts the reading, and waits for it for a moment if `waits`. */
void baseline_read_pages(struct baseline *baseline, struct worker *worker, pid_t pid, bool waits);
void baseline_walk(struct baseline *baseline, struct worker *worker, pid_t pid,
                   const char *allocator, bool waits);

struct baseline baseline_share(const struct baseline *baseline);

/* It becomes an unknown one. */
void baseline_release(struct baseline *baseline);

/* As much as has been read so far. It lasts as long as the baseline. */
struct memory_state baseline_state(const struct baseline *baseline);
