/* Copies what a session has seen into a recording, which other threads can then name and write. */
#pragma once

#include "cli/options.h"
#include "session/lifecycle.h"
#include "session/process_table.h"

/* What a session's recordings are made from. Profiling must have begun. */
struct capture_context {
    const struct options *options;
    const struct lifecycle *lifecycle;
    struct process_table *processes;
    const struct warnings *warnings;
};

/* The caller destroys the result of either. */
struct recording *capture_recording(const struct capture_context *context);

/* Of only these processes, which have ended, with their residency and their leaks. */
struct recording *capture_ended(const struct capture_context *context,
                                const process_pointers *processes);

/* With --leaks, for the last recording. Earlier ones have no leaked types. */
void capture_add_leaks(struct recording *recording);

/* Gives the last recording of a run the residency that was read at each process's end. */
void capture_add_residency(struct recording *recording, const struct options *options);
