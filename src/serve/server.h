/* Serves /debug/pprof/ on a thread of its own. */
#pragma once

#include "report/reporter.h"
#include "serve/endpoint.h"

struct server;

/* Binds the port. Clients wait until server_start(). `wakeup` is signalled when the server wants a
 * recording. */
MUST_CHECK int server_create(union endpoint endpoint, struct reporter *reporter, int wakeup,
                             struct server **server, struct failure *why);

/* Starts the thread, and prints the address. */
void server_start(struct server *server);

/* For the tracing thread: whether a request waits for a recording, and handing one over. */
bool server_wants_recording(const struct server *server);
void server_give_recording(struct server *server, struct recording *recording);

/* Requests that still wait are refused. `server` may be NULL. */
void server_destroy(struct server *server);
