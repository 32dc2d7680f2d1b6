/* What reading a profiled process's heap needs of its probe. It outlasts the probe. Only the
 * tracing thread may open and destroy it. */
#pragma once

#include "inspect/survey.h"
#include "probe/probe.h"

struct heap_source {
    struct reader *reader;       /* NULL if the memory could not be opened */
    const char *refusal;         /* why not, as a clause */
    struct address_space *space; /* keeps the modules' files open; NULL unless leaks are checked */
    sampled_block_list samples;
};

/* `tid` is a thread of `pid` that still has its memory. */
struct heap_source *heap_source_open(pid_t pid, pid_t tid);

/* Adds what a check for leaks needs. `heap` is the one that the probe recorded to. */
void heap_source_add_samples(struct heap_source *source, const struct probe *probe,
                             const struct heap *heap);

/* `source` may be NULL. */
void heap_source_destroy(struct heap_source *source);
