/* The unused bytes between the end of an executable segment and the end of its last page: room for
 * code of ours that needs no mapping. */
#pragma once

#include "probe/internal.h"

/* Offers the free slack of each module that may be used, until `try` returns 0: `first` if that is
 * not NULL, then those that are never unloaded. Returns the last result, or -ENOSPC. */
MUST_CHECK int slack_offer(const struct probe *probe, const struct module *first,
                           int (*try)(void *context, struct range slack), void *context);
