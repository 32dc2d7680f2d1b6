/* Checks that a process can be profiled. A failure gives the cause and the remedy. Call
 * hook_table_search() first. */
#pragma once

#include "hooks/hook_table.h"

/* Fails for a process that would be harmed by staying traced, or whose files we cannot read. */
MUST_CHECK int requirements_check_traceable(const struct hook_table *hooks,
                                            const struct address_space *space, struct failure *why);

/* Also fails if it has nothing to hook. A dynamically linked program passes without an allocator,
 * because it may load one later. */
MUST_CHECK int requirements_check(const struct hook_table *hooks, const struct address_space *space,
                                  struct failure *why);
