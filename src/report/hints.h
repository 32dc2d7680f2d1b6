/* Advice for programs that have a runtime of their own: the flags with which Python, node and the
 * JVM show more. Where the samples show whether one is in effect, they decide, so it does not
 * matter how it was given. */
#pragma once

#include "output/profile.h"

/* Sets the hints of a profile of calls. It reads the environment of a JVM, so the run must be our
 * own. */
void hints_find(struct profile *profile);
