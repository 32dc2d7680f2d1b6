/* Which programs, stacks and sites of two profiles are the same. They are known by their names
 * alone, so a rebuild, another directory or a moved line changes nothing. */
#pragma once

#include "output/profile.h"

enum side {
    BEFORE, /* the baseline */
    AFTER,
    SIDES,
};

/* Where a sample belongs, in numbers that both sides share. */
struct placement {
    uint32_t site;
    uint32_t node; /* of its call site, in the tree of stacks */
    uint32_t line; /* of its call site, or 0 */
};

struct matched_site {
    uint32_t program;
    uint32_t function;       /* a number of `names` */
    const char *file[SIDES]; /* NULL on a side that lacks the site */
};

struct matched_node {
    uint32_t parent, program;
};

struct matching {
    const struct profile *profiles[SIDES];
    struct intern programs; /* a program that was renamed has its present name */
    struct intern names;
    VEC(struct matched_site) sites;
    VEC(struct matched_node) nodes; /* as in struct comparison; each comes after its parent */
    size_t present_nodes;           /* the first so many are those that AFTER has */

    uint32_t *program_of[SIDES];         /* by process */
    struct placement *placements[SIDES]; /* by sample */

    bool shares_program;  /* by its name or its executable's */
    bool shares_function; /* of the two executables, beyond those that every program has */
};

struct matching matching_create(const struct profile *before, const struct profile *after);
void matching_release(struct matching *matching);

/* The call by which a stack's site is known: in an inspection, that is its root. */
struct profile_call matching_site_call(const struct profile *profile,
                                       const struct profile_stack *stack);
