/* What tells the groups of merged processes apart, and the rows of each, with their named stacks.
 * It has no figures, and only grows. So all versions of the merged figures share it, under its
 * lock. Private to ended/. */
#pragma once

#include <pthread.h>

#include "report/location_table.h"

/* What the processes of a group have in common. It includes every reason to doubt their figures, so
 * that no doubt spreads to other processes. It has no padding, since it is compared as bytes. */
struct group_traits {
    string_id name, executable;
    string_id leaks_gap; /* see process_leaks_gap(); 0 for none */
    int wait_status;
    enum leak_verdict leak_verdict;
    bool has_ended, was_profiled;
    bool has_leaks; /* that are not suppressed */
    bool is_sampled, has_losses, has_unseen_calls, is_too_young, lacks_pages;
    bool has_unseen_frees[SAMPLE_KIND_COUNT];
    bool has_suppressed;
};

/* As the members of struct profile_sample. It has no padding either. */
struct row_traits {
    int64_t block_size;
    string_id thread;
    uint8_t stack_end, cause;
    enum __attribute__((packed)) {
        ROW_OF_BLOCKS,
        ROW_OF_MAPPINGS,
        ROW_OF_STACKLESS_LEAKS,
    } kind;
    bool is_suppressed;
    uint32_t locations[];
};

struct group_table {
    atomic_int owners;
    pthread_mutex_t lock;
    struct location_table names; /* its profile has only strings and locations */
    struct intern groups;        /* struct group_traits */
    VEC(struct intern) rows;     /* by group: struct row_traits */
    size_t row_count;
    uint32_t too_many; /* the location of [too many stacks], or 0 */
};

struct group_table *group_table_create(void);
void group_table_release(struct group_table *table);

/* The index of the process's group. `is_new` says whether it is the first of that. */
size_t group_table_find_group(struct group_table *table, const struct profile *profile,
                              const struct profile_process *process, bool *is_new);

/* The index of the sample's row in the group. In a full table, a new stack is [too many stacks]. */
size_t group_table_find_row(struct group_table *table, size_t group, struct location_source *source,
                            const struct profile_sample *sample, bool *is_full);

/* A sample without values, for the profile that `source` copies the table's names to. */
struct profile_sample group_table_sample(const struct group_table *table, size_t group, size_t row,
                                         struct location_source *source);

static inline const struct group_traits *group_table_traits(const struct group_table *table,
                                                            size_t group)
{
    return table->groups.entries.items[group].bytes;
}

static inline const struct row_traits *group_table_row(const struct group_table *table,
                                                       size_t group, size_t row)
{
    return table->rows.items[group].entries.items[row].bytes;
}
