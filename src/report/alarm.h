/* The largest stacks, on stderr, when memory runs out and the profiler may be killed at any moment.
 *
 * This is the only output that is not rendered from a profile: building one would first name every
 * frame, for which there may be no time. */
#pragma once

#include "report/recording.h"
#include "symbols/namer.h"

/* Prints each frame as soon as it is named. `reason` says what has happened. */
void alarm_print(const char *reason, const struct recording *recording, struct namer *namer);
