/* Whether a process has what is to be hooked, and if not, the cause and the remedy. */
#pragma once

#include "probe/probe.h"

/* Fails for a process that cannot even stay traced without harm. */
MUST_CHECK int expectations_check_traceable(const struct probe *probe, struct failure *why);

/* For a probe that has made its survey. With `may_load_more`, a dynamic program passes though its
 * allocator is not mapped yet. */
MUST_CHECK int expectations_check(const struct probe *probe, bool may_load_more,
                                  struct failure *why);
