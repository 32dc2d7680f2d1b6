/* How a profile differs from the saved one of --baseline. Suppressed stacks count on neither side.
 * It is plain data, and needs the baseline no more. */
#pragma once

#include "base/vec.h"
#include "base/warnings.h"
#include "output/estimate.h"
#include "output/sample_types.h"

/* The allocations of one function of one program, on any of its lines. The strings are ids in the
 * profile that has the comparison. */
struct site_change {
    uint32_t program, function, file;
    uint32_t text; /* the call that changed the most, with its present line; and its caller, if that
                      tells it from others */
    double before, after;
    struct amount change; /* the sites of a type share the risk of their bounds */
};

typedef VEC(struct site_change) site_changes;

/* The change of one box of a flame graph. */
struct node_change {
    int64_t before, after;
    bool is_proven; /* it is beyond the errors of both runs */
};

struct type_change {
    bool is_known;                       /* the baseline has the type too */
    struct amount before, after, change; /* of all processes together */
    bool errors_add;  /* some error is not that of sampling, so the two cannot cancel in part */
    double uncertain; /* the growth of programs that the baseline did not see whole */
    uint32_t gap;     /* a string that says which those are, or 0 */
    site_changes grown, shrunk; /* the first few: those that are proven, then the likeliest */
    struct node_change *nodes;  /* by node of the comparison, or NULL */
};

struct comparison {
    uint32_t path;            /* of the baseline: a string's id */
    uint32_t mismatch;        /* a string that says why no budget can be kept against it, or 0 */
    struct warnings warnings; /* in what the two runs are not alike */
    struct type_change types[SAMPLE_TYPE_COUNT]; /* by the profile's types */

    /* The profile's stacks as a tree: a root, under it the programs, and under those the functions
     * down to the call sites. Both are empty if the tree is not known. */
    VEC(uint32_t) parents; /* by node; the root is node 0 */
    VEC(uint32_t) leaves;  /* by the index of a sample: its call site's node */
};

/* What sets a budget of --fail-growth apart. All zeros is one of --fail-above. */
struct growth_terms {
    bool is_set;
    bool is_percentage;
    double percent;
    double before; /* the baseline's total */
};

void comparison_destroy(struct comparison *comparison);

/* Whether a change is beyond the errors of both runs. */
static inline bool change_is_proven(struct amount change)
{
    return change.low > 0 || change.high < 0;
}
