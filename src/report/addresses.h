/* Names addresses that a client has found in one of our profiles, for /debug/pprof/symbol. */
#pragma once

#include "output/profile.h"
#include "report/recording.h"
#include "symbols/namer.h"

/* The addresses are as profiles show them. The result has no sample types. It has a sample of one
 * frame for each address that lies in a module that is loaded, or in the recording's stacks. */
struct profile *addresses_name(struct namer *namer, const struct recording *recording,
                               const uint64_t *addresses, size_t count);
