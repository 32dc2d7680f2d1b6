/* How complete a profile's stacks and names are, and which files keep them from being complete. */
#pragma once

#include "output/profile.h"

/* The lists of files are joined by commas, the file with the most samples first; or are NULL. */
struct stack_coverage {
    double complete_stacks, named_frames; /* shares of the sampled calls, and of their frames */
    char *without_unwind_info;            /* the files in which stacks end early */
    char *without_debug_info;
};

struct stack_coverage stack_coverage_measure(const struct profile *profile);
void stack_coverage_release(struct stack_coverage *coverage);
