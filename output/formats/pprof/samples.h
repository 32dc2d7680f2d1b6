/* Reads the samples of a pprof file. The profile must have its types. With facts it must have its
 * processes too; without, they are added from the samples' labels, and may be none. */
#pragma once

#include "output/formats/pprof/reading.h"

MUST_CHECK int pprof_samples_read(struct reading *reading, const Pprof__Profile *file);
