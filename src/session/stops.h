/* Handles the stops of tracees: arms them, follows their forks and execs, and lets them go. */
#pragma once

#include "cli/options.h"
#include "session/heaps/exit_checks.h"
#include "session/lifecycle.h"
#include "session/process_table.h"

/* What the handling of a stop depends on, and may change. */
struct stop_context {
    const struct options *options;
    enum phase phase;
    struct process_table *processes;
    struct warnings *warnings;
    struct exit_checks *exit_checks;
    bool has_profiled; /* profiling has begun, and may have ended */
};

/* Takes any stop but STOP_END. Fails only if the process of -p cannot be armed at the start, which
 * leaves it held. Any other process that cannot be armed gets a warning, and is let go. */
MUST_CHECK int stops_handle(const struct stop_context *context, const struct stop *stop,
                            struct failure *why);
