/* Chooses the rate at which live samples get their second draw. Private to heap/. */
#pragma once

#include "heap/pages.h"
#include "output/sampling_info.h"

/* A rate that is expected to leave at most so many of the blocks, which are struct block. */
struct sampling_rate thinning_rate(const struct pages *blocks, double samples);
