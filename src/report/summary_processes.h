/* The part of the summary that lists the processes, and the stacks of those that crashed. */
#pragma once

#include "output/profile.h"

void summary_print_processes(const struct profile *profile);
