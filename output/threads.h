/* A profile's samples by their "thread" label, and without it. */
#pragma once

#include "output/profile.h"

struct thread_total {
    string_id label;                   /* 0 for the samples that have none */
    int64_t values[SAMPLE_TYPE_COUNT]; /* by type */
};

typedef VEC(struct thread_total) thread_total_list;

/* The sums for each label over all the processes, in descending order of one type. The list is
 * empty if no sample has a label. */
thread_total_list profile_thread_totals(const struct profile *profile, size_t order_by);

/* The type that says how much a thread allocates: bytes, or calls if sizes are unknown. */
size_t profile_allocated_type(const struct profile *profile);

/* A shallow copy in which samples with the same stack and labels are merged. Without
 * `keeps_threads` they first lose their "thread" label. In a difference, those that cancel out are
 * dropped. */
struct profile profile_merged(const struct profile *profile, bool keeps_threads);
void profile_merged_release(struct profile *copy);
