#include "serve/reply.h"

#include <event2/buffer.h>
#include <stdarg.h>

static void send_as(struct evhttp_request *request, int status, const char *type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    /* pprof opens a connection for each mapping that it asks /symbol about, and closes none. */
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) /* evhttp would send the body */
        evbuffer_drain(evhttp_request_get_output_buffer(request), SIZE_MAX);
    evhttp_send_reply(request, status, NULL, NULL);
}

void reply_with(struct evhttp_request *request, const char *type, const void *bytes, size_t size)
{
    if (size)
        evbuffer_add(evhttp_request_get_output_buffer(request), bytes, size);
    send_as(request, HTTP_OK, type);
}

void reply_error(struct evhttp_request *request, int status, const char *format, ...)
{
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    va_list args;
    va_start(args, format);
    evbuffer_add_vprintf(body, format, args);
    va_end(args);
    evbuffer_add(body, "\n", 1);
    evhttp_add_header(evhttp_request_get_output_headers(request), "X-Go-Pprof", "1");
    send_as(request, status, REPLY_TEXT);
}
