/* The bytes of a pprof file, which may be gzipped. */
#pragma once

#include "output/formats/pprof/reading.h"

/* Reads and unpacks the file, or stdin for "-". `plain->capacity` is taken from the allowance. */
MUST_CHECK int pprof_input_read(struct reading *reading, const char *path, struct buffer *plain);
