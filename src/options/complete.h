/* The defaults that depend on other options, and the combinations that make no sense. */
#pragma once

#include "options/options.h"

MUST_CHECK int options_complete(struct options *options, struct failure *why);
