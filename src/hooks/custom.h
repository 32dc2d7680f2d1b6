/* The functions that the user names with --alloc and --free, in place of those that we know. */
#pragma once

#include "base/failure.h"
#include "base/vec.h"
#include "hooks/signatures.h"

/* All zeros is none. */
struct custom {
    VEC(struct signature) signatures;
    bool allocates, frees, has_sizes;
};

/* "NAME[:size=N]" for ROLE_ALLOCATE, "NAME[:ptr=N]" for ROLE_FREE. */
MUST_CHECK int custom_add(struct custom *custom, enum role role, const char *text,
                          struct failure *why);

/* Call once, after the last addition. */
MUST_CHECK int custom_finish(struct custom *custom, struct failure *why);

/* The signatures to hook: the user's if there are any, or else the built-in ones, to which
 * `with_mappings` adds those that resident_space needs. */
struct signatures custom_signatures(const struct custom *custom, bool with_mappings);

void custom_release(struct custom *custom);
