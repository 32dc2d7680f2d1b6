/* Advice for programs that have a runtime of their own: the flags with which Python, node and the
 * JVM show more. Whether one is in effect already is judged from the samples, so it does not matter
 * how it was given. */
#pragma once

#include "output/profile.h"

/* Returns whether it printed any. */
bool hints_print(const struct profile *profile);
