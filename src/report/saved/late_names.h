/* Names the frames and the holders of a saved profile from debug files, which are found by build
 * id. The binaries need not exist any more. */
#pragma once

#include "output/profile.h"
#include "symbols/origin.h"

/* Returns whether anything gained a name or a line. The call sites must then be found again. */
bool late_names_add(const struct debug_search *search, struct profile *profile);
