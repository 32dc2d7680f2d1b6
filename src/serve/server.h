/* Serves /debug/pprof/ on a thread of its own. */
#pragma once

#include "report/reporter.h"
#include "serve/endpoint.h"
#include "serve/exchange.h"

struct server;

/* Takes the port. Clients wait until server_start(). */
MUST_CHECK int server_create(union endpoint endpoint, struct reporter *reporter,
                             struct server **server, struct failure *why);

/* Says where it serves. */
void server_start(struct server *server);

struct exchange *server_exchange(struct server *server);

/* Requests that still wait are refused. `server` may be NULL. */
void server_destroy(struct server *server);
