/* Limits the number of connections, which evhttp 2.1 does not. */
#pragma once

#include <event2/http.h>

#include "base/vec.h"

/* All zeros until connections_start(). */
struct connections {
    VEC(struct bufferevent *) open; /* we hold a reference to each */
    struct event *check;
};

void connections_start(struct connections *connections, struct event_base *base,
                       struct evhttp *http);

/* Call this after work that may have been slow, so that no client that is waiting for us is taken
 * for idle. */
void connections_excuse_delay(const struct connections *connections);

/* Call this after evhttp_free(). */
void connections_release(struct connections *connections);
