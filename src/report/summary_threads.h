/* The summary's line on the threads that allocate most. */
#pragma once

#include "output/profile.h"

void summary_print_threads(const struct profile *profile);
