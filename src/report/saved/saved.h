/* Loads saved profiles for a report or a comparison: reads them, names what was stripped, finds
 * their call sites, merges them, and applies the suppressions. */
#pragma once

#include "output/profile.h"
#include "report/suppressions.h"
#include "report/wrappers.h"

struct debug_search;

/* Each pointer may be NULL. */
struct saved_settings {
    const struct wrappers *wrappers;
    const struct suppressions *suppressions;
    const struct debug_search *debug_search;
    /* Where no wrappers or no suppressions are given, a file keeps those of its own run. The two
     * sides of a comparison must not. */
    bool keeps_own;
};

/* A file that nothing here affects stays as it was saved. Otherwise it loses its comparison, and
 * its budgets are judged again if its suppressions have changed. */
MUST_CHECK int saved_load(char *const *paths, size_t count, const struct saved_settings *settings,
                          struct profile **profile, struct failure *why);
