#include "ptrace/waits.h"

#include "base/clock.h"
#include "ptrace/internal.h"

/* The part of each wait that no clock of ours sees: the kernel wakes us, and then the thread. It is
 * about this long on one core, and longer from one core to another. */
#define TWO_WAKEUPS (10 * MICROSECOND)

static uint64_t wait_since(uint64_t began)
{
    return clock_now() - began + TWO_WAKEUPS;
}

struct waits tracer_waits(const struct tracer *tracer)
{
    return tracer->waits;
}

void waits_end(struct tracer *tracer, bool counts)
{
    struct waits *waits = &tracer->waits;
    if (waits->stop_began && counts)
        waits->in_stops += wait_since(waits->stop_began);
    waits->stop_began = 0;
}

void waits_add_loader(const struct tracee *tracee, uint64_t began)
{
    struct waits *waits = &tracee->tracer->waits;
    if (!waits->stop_began) /* or else that stop has this time */
        waits->in_loader += wait_since(began);
}
