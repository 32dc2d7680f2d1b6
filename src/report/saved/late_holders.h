/* Names the global variables that hold blocks in a saved profile of a stripped program. The run
 * knew them only by their addresses, as in "server+0x4010". */
#pragma once

#include "output/profile.h"
#include "symbols/origin.h"

/* Returns whether any got a name. Holders that turn out to be one variable are merged. */
bool late_holders_name(struct origin *origin, struct profile *profile);
