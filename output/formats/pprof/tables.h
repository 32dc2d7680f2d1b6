/* Reads what the stacks of a pprof file refer to: its strings, mappings, functions and locations.
 */
#pragma once

#include "output/formats/pprof/reading.h"

MUST_CHECK int pprof_tables_read(struct reading *reading, const Pprof__Profile *file);
