/* The figures of ended processes, merged so that they take no room for each process.
 *
 * Processes that ran the same program and ended in the same way form a group. Their named stacks
 * are summed by file and offset. Budgets apply to each process, so a group also keeps the highest
 * figure of each type among them. A version never changes once it is shared: more processes go into
 * a copy. */
#pragma once

#include "output/profile.h"
#include "report/recording.h"

/* Each takes NULL for no processes. The copy shares most of its memory with the original. */
struct merged *merged_copy(const struct merged *merged);
struct merged *merged_share(struct merged *merged);
void merged_release(struct merged *merged);

/* Adds those processes of a profile that `may_merge`, an array by process, and sets the `group` of
 * their handles. The first process of each group is not added: it stays apart as an example. The
 * profile is of the whole recording, with its suppressed samples marked. */
void merged_add(struct merged *merged, const struct recording *recording,
                const struct profile *profile, const bool *may_merge);

/* For the base of a difference: the rows of `earlier`, which may be NULL, and the samples of a
 * recording of processes that have gone into `later` since. The caller releases the result. */
struct merged *merged_rows_before(const struct merged *later, const struct merged *earlier,
                                  const struct recording *recording, const struct profile *profile);

/* What a run's closing warnings count. */
struct merged_counts {
    size_t processes;
    size_t unprofiled, unfinished; /* the second: profiled, but not seen to end */
    size_t unread, incomplete;     /* their pages */
    uint64_t samples;
};

/* `merged` may be NULL in these two. */
struct merged_counts merged_counts(const struct merged *merged);

/* How many rows it would add to a profile, and how many frames those have. */
void merged_measure(const struct merged *merged, uint64_t *rows, uint64_t *frames);
