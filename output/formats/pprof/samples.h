/* Reads the samples of a pprof file. The profile must have its types and its first process. Without
 * facts, the other processes are added from the samples' labels. */
#pragma once

#include "output/formats/pprof/reading.h"

MUST_CHECK int pprof_samples_read(struct reading *reading, const Pprof__Profile *file);
