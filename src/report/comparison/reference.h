/* The reference of a comparison: the saved profile of --baseline. */
#pragma once

#include "output/profile.h"
#include "report/budgets.h"
#include "report/suppressions.h"
#include "report/wrappers.h"

struct debug_search;

struct reference {
    char *path;
    struct profile *profile; /* with this run's call sites and suppressions, not its own */
};

MUST_CHECK int reference_load(const char *path, const struct wrappers *wrappers,
                              const struct suppressions *suppressions,
                              const struct debug_search *debug_search, struct reference **baseline,
                              struct failure *why);

/* `baseline` may be NULL. */
void reference_destroy(struct reference *baseline);

/* Gives each budget on growth the baseline's total, and a percentage its limit. Fails if the
 * baseline lacks a budget's type. */
MUST_CHECK int reference_set_budgets(const struct reference *baseline, struct budgets *budgets,
                                     struct failure *why);

/* Warns of what will keep those budgets from being decided, so that no run is spent on it. */
void reference_warn(const struct reference *baseline, const struct budgets *budgets);
