/* --dry-run: what a run would hook, and how good its stacks would be. */
#pragma once

#include "probe/probe.h"

/* Prints that on stdout for a probe that has scanned its process. Fails as the attach would, if a
 * function could not be hooked. */
MUST_CHECK int dry_run_print(const struct probe *probe, struct failure *why);
