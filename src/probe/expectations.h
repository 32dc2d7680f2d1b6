/* Whether a process has what is to be hooked, and if not, the cause and the remedy. */
#pragma once

#include "probe/probe.h"

/* For a probe that has made its survey. With `may_load_more`, a dynamic program passes though its
 * allocator is not mapped yet. */
MUST_CHECK int expectations_check(const struct probe *probe, bool may_load_more,
                                  struct failure *why);
