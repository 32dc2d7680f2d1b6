/* Adds up for how long we keep threads waiting. We serve one at a time, so this is the time during
 * which some thread stood still, and not the sum over all threads. */
#pragma once

#include "ptrace/tracer.h"

/* In nanoseconds. */
struct waits {
    uint64_t in_stops;
    uint64_t in_loader;  /* while we read what the dynamic loader has changed */
    uint64_t stop_began; /* set by tracer_next(), if its stop keeps a thread waiting */
};

struct waits tracer_waits(const struct tracer *tracer);

/* Call this when a stop of tracer_next() has been handled. */
void waits_end(struct tracer *tracer, bool counts);

/* A thread has waited in the loader, and we have served it from `began` until now. */
void waits_add_loader(const struct tracee *tracee, uint64_t began);
