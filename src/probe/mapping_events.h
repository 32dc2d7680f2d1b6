/* Passes the calls of mmap, munmap and mremap on, from breakpoints of either kind: to the table of
 * mappings, or with --alloc to the heap. Private to probe/. */
#pragma once

#include "gate/layout.h"
#include "probe/probe.h"

struct mapping_event {
    struct mapping_record record;
    uint64_t serial, result, time;

    /* The rest is of a call that mapped something. */
    const struct stack_trace *stack; /* with a weight in the record; NULL if it was nested */
    const char *thread;
    uint64_t id, rate, call_rate; /* with --alloc: as in struct allocation */
};

void mapping_events_report(struct probe *probe, const struct mapping_event *event);

/* Some calls were not reported. `cause` is a clause. */
void mapping_events_lose(const struct probe *probe, const char *cause);
