/* HTTP replies. Each function completes the request. */
#pragma once

#include <event2/http.h>

#include "base/common.h"

#define REPLY_TEXT "text/plain; charset=utf-8"
#define REPLY_HTML "text/html; charset=utf-8"
#define REPLY_BINARY "application/octet-stream"

void reply_with(struct evhttp_request *request, const char *type, const void *bytes, size_t size);

/* Replies with a plain-text error, marked with X-Go-Pprof so that `go tool pprof` prints it. */
void reply_error(struct evhttp_request *request, int status, const char *format, ...)
    PRINTF_LIKE(3, 4);
