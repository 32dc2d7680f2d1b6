/* Downloads debug files from the servers in $DEBUGINFOD_URLS, by running elfutils' debuginfod-find:
 * a static build could not load libdebuginfod. */
#pragma once

#include "base/failure.h"

/* Fails if the program or the list of servers is missing. */
MUST_CHECK int debuginfod_check(struct failure *why);

/* The path of the downloaded file, for the caller to free; or NULL. */
char *debuginfod_fetch(const char *build_id);
