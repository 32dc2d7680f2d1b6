/* The summary's table of call sites. */
#pragma once

#include "output/profile.h"

void summary_print_sites(const struct profile *profile);
