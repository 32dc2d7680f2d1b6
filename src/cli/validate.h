/* The defaults that depend on other options, and the combinations that make no sense. */
#pragma once

#include "cli/options.h"

MUST_CHECK int options_validate(struct options *options, struct failure *why);
