/* Advice for programs that have a runtime of their own. */
#pragma once

#include "output/profile.h"

bool hints_print(const struct profile *profile);
