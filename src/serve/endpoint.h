/* The address of --listen. */
#pragma once

#include <netinet/in.h>

#include "base/failure.h"

/* All zeros is none. */
union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* "[HOST:]PORT". The host is localhost or an address, with brackets for IPv6. */
MUST_CHECK int endpoint_parse(const char *text, union endpoint *endpoint, struct failure *why);

/* Returns a listening socket, or -errno. A port of 0 is replaced by the one that was picked. */
MUST_CHECK int endpoint_listen(union endpoint *endpoint, struct failure *why);

bool endpoint_is_loopback(const union endpoint *endpoint);

/* Whether the host of an HTTP request is localhost or a loopback address. */
bool endpoint_names_loopback(const char *host);

struct endpoint_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};
struct endpoint_text endpoint_text(const union endpoint *endpoint);
