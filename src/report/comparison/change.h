/* The difference of two figures from independent runs, and its bounds. */
#pragma once

#include "output/estimate.h"

struct change_rules {
    bool errors_add; /* see struct type_change */
    size_t figures;  /* how many such changes share one risk; at least 1 */
    double share;    /* the change is held against this share of `before`, which errs with it */
};

struct amount change_between(struct amount before, struct amount after, struct change_rules rules);
