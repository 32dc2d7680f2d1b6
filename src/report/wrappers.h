/* Allocator wrappers: functions such as strdup that reports skip, so that an allocation is
 * attributed to their caller. */
#pragma once

#include <regex.h>

#include "base/failure.h"
#include "output/profile.h"

/* The patterns of --skip, which apply in addition to the built-in ones. All zeros is none. */
struct wrappers {
    VEC(struct wrapper_pattern {
        char *text;
        regex_t *compiled;
    })
    patterns;
};

/* An extended regular expression for whole function names. */
MUST_CHECK int wrappers_add(struct wrappers *wrappers, const char *pattern, struct failure *why);
void wrappers_release(struct wrappers *wrappers);

/* Sets each sample's call site, and the profile's drop_frames and skip_patterns to agree. `own` may
 * be NULL. */
void wrappers_apply(const struct wrappers *own, struct profile *profile);

/* Sets only drop_frames, from the call sites that the samples have. */
void wrappers_set_drop_frames(struct profile *profile);
