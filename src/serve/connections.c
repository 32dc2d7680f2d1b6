#include "serve/connections.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <poll.h>
#include <sys/socket.h>

#define MAX_CONNECTIONS 128

/* How often closed connections are released, and with them any output that they had not sent. */
#define CHECK_SECONDS 5

static bool is_closed(struct bufferevent *connection)
{
    bufferevent_event_cb on_event;
    bufferevent_getcb(connection, NULL, NULL, &on_event, NULL);
    return !on_event;
}

/* Sends a 503 and shuts the socket down. evhttp then reads end of file, and frees the
 * connection. */
static void refuse(struct bufferevent *connection)
{
    static const char REPLY[] =
        "HTTP/1.0 503 Service Unavailable\r\nContent-Type: text/plain\r\nX-Go-Pprof: 1\r\n\r\nToo "
        "many connections are open.\n";
    int fd = bufferevent_getfd(connection);
    char request[4096];
    recv(fd, request, sizeof request, MSG_DONTWAIT);
    send(fd, REPLY, sizeof REPLY - 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(fd, SHUT_RDWR);
}

static void check(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct connections *connections = context;
    size_t kept = 0;
    VEC_EACH (connection, &connections->open) {
        bool closed = is_closed(*connection);
        if (!closed && kept == MAX_CONNECTIONS)
            refuse(*connection);
        if (closed || kept == MAX_CONNECTIONS)
            bufferevent_decref(*connection);
        else
            connections->open.items[kept++] = *connection;
    }
    connections->open.count = kept;
}

/* evhttp gives the bufferevent its socket only after this returns, so the limit is checked from an
 * event that runs later. */
static struct bufferevent *on_accept(struct event_base *base, void *context)
{
    struct connections *connections = context;
    struct bufferevent *connection = bufferevent_socket_new(base, -1, 0);
    if (connection) {
        bufferevent_incref(*VEC_PUSH(&connections->open, connection));
        event_active(connections->check, EV_TIMEOUT, 0);
    }
    return connection;
}

void connections_start(struct connections *connections, struct event_base *base,
                       struct evhttp *http)
{
    connections->check = event_new(base, -1, EV_PERSIST, check, connections);
    event_add(connections->check, &(struct timeval){.tv_sec = CHECK_SECONDS});
    evhttp_set_bevcb(http, on_accept, connections);
}

/* libevent reports a time-out that has passed even if the socket is ready. Enabling an event again
 * restarts its time-out. */
void connections_excuse_delay(const struct connections *connections)
{
    VEC_EACH (connection, &connections->open) {
        if (is_closed(*connection))
            continue;
        short enabled = bufferevent_get_enabled(*connection);
        bool writes = evbuffer_get_length(bufferevent_get_output(*connection)) > 0;
        struct pollfd socket = {bufferevent_getfd(*connection), writes ? POLLOUT : POLLIN, 0};
        if (poll(&socket, 1, 0) > 0)
            bufferevent_enable(*connection, (short)(enabled & (writes ? EV_WRITE : EV_READ)));
    }
}

void connections_release(struct connections *connections)
{
    VEC_EACH (connection, &connections->open)
        bufferevent_decref(*connection);
    VEC_FREE(&connections->open);
    if (connections->check)
        event_free(connections->check);
}
