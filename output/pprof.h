/* The pprof format: a gzipped profile.proto. */
#pragma once

#include "base/failure.h"
#include "output/buffer.h"
#include "output/profile.h"

MUST_CHECK int pprof_encode(const struct profile *profile, struct buffer *out, struct failure *why);
