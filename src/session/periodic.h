/* The work that the tracing thread does between stops, on a timer or on request: it collects
 * samples, watches memory, and hands recordings to the writer's thread and the server's. */
#pragma once

#include "cli/options.h"
#include "report/reporter.h"
#include "session/lifecycle.h"
#include "session/process_table.h"

struct periodic;

/* It only reads the lifecycle and the warnings. All the arguments must outlive it. */
struct periodic *periodic_create(const struct options *options, const struct lifecycle *lifecycle,
                                 struct process_table *processes, const struct warnings *warnings,
                                 struct reporter *reporter);

/* Call periodic_stop_threads() first. `periodic` may be NULL. */
void periodic_destroy(struct periodic *periodic);

/* With --listen, binds the port. */
MUST_CHECK int periodic_listen(struct periodic *periodic, int wakeup, struct failure *why);

/* Call these when profiling has just begun, and when it has just ended. */
void periodic_begin(struct periodic *periodic);
void periodic_end(struct periodic *periodic);

/* Does whatever is due, in any phase. Returns when it is next due. */
uint64_t periodic_run(struct periodic *periodic);

/* Call this for every stop, before it is handled. */
void periodic_on_stop(struct periodic *periodic, const struct stop *stop);

/* Has the outputs that are regular files written in the background, if profiling has begun. While
 * the session is detaching, they get the profile as of its end. */
void periodic_write(struct periodic *periodic, enum trigger trigger);

/* Refuses the scrapes that wait, and any later ones. It does not wait for the server's thread. */
void periodic_stop_server(struct periodic *periodic);

/* Waits for the server's thread, and until the writer has finished its jobs. */
void periodic_stop_threads(struct periodic *periodic);

/* What has been collected so far, for the caller to destroy. */
struct recording *periodic_capture_now(const struct periodic *periodic);
