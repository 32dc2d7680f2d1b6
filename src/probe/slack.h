/* Slack is the unused space between the end of an executable segment and the end of its last page.
 * We can put code there without mapping anything. */
#pragma once

#include "probe/internal.h"

/* The part of a module's slack that none of our patches takes. */
struct range slack_of(const struct probe *probe, const struct module *module);

/* Calls `try` with the free slack of each usable module: `first` if that is not NULL, then those
 * that are never unloaded. Continues while `try` returns -ENOSPC or -ERANGE. Returns its last
 * result, or -ENOSPC if there was no slack. */
MUST_CHECK int slack_offer(const struct probe *probe, const struct module *first,
                           int (*try)(void *context, struct range slack), void *context);
