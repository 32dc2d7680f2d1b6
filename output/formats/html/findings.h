/* The verdict at the top of the page. */
#pragma once

#include <jansson.h>

#include "output/summary/summary.h"

/* The findings, those that answer the question first. `type` is the one that the page opens on. */
json_t *page_findings(const struct profile *profile, const struct summary_passages *passages,
                      size_t type);
