/* Writing pprof files. pprof_encode(), in formats.h, keeps all of a profile, for pprof_read(). */
#pragma once

#include "output/formats/formats.h"

/* Only what pprof itself reads, for scrapes. */
encoder pprof_encode_lean;
