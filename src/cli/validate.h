/* Sets the defaults that depend on other options, and rejects invalid combinations. */
#pragma once

#include "cli/options.h"

MUST_CHECK int options_validate(struct options *options, struct failure *why);
