/* The part of the summary that comes from reading the heaps: the accounts, the holders and the
 * leaks. It also lists the suppressions. */
#pragma once

#include "output/profile.h"

/* `follows_text` is false if the last line was blank. */
void summary_print_heap(const struct profile *profile, bool follows_text);
