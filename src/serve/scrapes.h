/* The queue of scrapes: requests that need a recording from the tracing thread. Those that are due
 * at the same time share one recording of each kind that they need. */
#pragma once

#include "serve/answers.h"
#include "serve/connections.h"
#include "serve/exchange.h"

struct scrapes {
    struct exchange *exchange;
    struct reporter *reporter;
    struct heap_walker walker;
    const struct connections *connections;
    struct event *timer;
    VEC(struct scrape) waiting;
};

void scrapes_start(struct scrapes *scrapes, struct event_base *base, struct exchange *exchange,
                   struct reporter *reporter, struct heap_walker walker,
                   const struct connections *connections);

void scrapes_add(struct scrapes *scrapes, struct scrape added);

void scrapes_refuse_all(struct scrapes *scrapes);
void scrapes_release(struct scrapes *scrapes);
