/* Limits on a run's figures: --fail-above. */
#pragma once

#include "output/profile.h"
#include "report/run.h"

/* All zeros is none. */
struct budgets {
    VEC(struct budget {
        enum measure measure;
        uint64_t limit;
    })
    all;
};

/* "TYPE=VALUE" */
MUST_CHECK int budgets_add(struct budgets *budgets, const char *text, struct failure *why);

/* Adds a verdict for each figure that is over a budget, or else for the one that comes closest. The
 * profile has the run's totals. */
void budgets_judge(const struct budgets *budgets, struct profile *profile);
