/* From a run to files and the summary. */
#pragma once

#include "output/files/destination.h"
#include "report/run.h"

enum occasion {
    OCCASION_ALARM,   /* memory is running out */
    OCCASION_REQUEST, /* the user asked for it */
    OCCASION_INTERVAL,
    OCCASION_END,
    OCCASION_COUNT,
};

/* It keeps what it has read of the modules, which must outlive it. Any thread may use it. */
struct reporter;

struct reporter *reporter_create(struct destination *const *destinations, size_t count,
                                 bool per_process);
void reporter_destroy(struct reporter *reporter);

/* As convert_run() and convert_addresses(). */
struct profile *report_profile(struct reporter *reporter, const struct run *run);
struct profile *report_addresses(struct reporter *reporter, const struct run *run,
                                 const uint64_t *addresses, size_t count);

/* Names the run, writes it to the destinations and says what the occasion calls for. Before the
 * end, only files that can be replaced are written. At the end, a profile that cannot be written is
 * saved elsewhere if possible; that is still a failure, which says where.
 *
 * Returns how many figures are over their budgets, or -errno. */
MUST_CHECK int report_publish(struct reporter *reporter, const struct run *run,
                              enum occasion occasion, struct failure *why);
