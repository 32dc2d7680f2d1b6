/* Sizes and durations, as people write them. */
#pragma once

#include "base/failure.h"

/* Skips white space, which includes a no-break space. */
const char *units_skip_blanks(const char *text);

/* "4096", "1,000,000", "512K", "512Ki", "1.5 MiB", "1.5mb": every unit is a power of 1024. At most
 * INT64_MAX. */
MUST_CHECK int units_parse_size(const char *text, uint64_t *bytes, struct failure *why);

/* "30s", "1m30s", "500ms", "1.5H", "1 day 2 min"; a bare number is seconds. At most INT64_MAX, so
 * that it can be added to a reading of the clock. */
MUST_CHECK int units_parse_duration(const char *text, uint64_t *ns, struct failure *why);

struct units_text {
    char text[32];
};

struct units_text units_size(double bytes);    /* "100 B", "1.5 MiB" */
struct units_text units_duration(uint64_t ns); /* "500ms", "2.5s", "1m30s" */
