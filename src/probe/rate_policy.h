/* How the probes of a run choose their sampling rates. */
#pragma once

#include "base/common.h"

struct rate_policy {
    uint64_t rate; /* or RATE_AUTO */
};
