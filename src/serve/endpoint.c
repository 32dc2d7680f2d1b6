#include "serve/endpoint.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/number.h"

#define LOOPBACK_NET 127

static bool parse_host(const char *text, size_t length, union endpoint *endpoint)
{
    bool v6 = length > 2 && text[0] == '[' && text[length - 1] == ']';
    char *host = xformat("%.*s", (int)length - 2 * v6, text + v6);
    const char *address = !host[0] || strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    *endpoint = (union endpoint){.v6.sin6_family = v6 ? AF_INET6 : AF_INET};
    int parsed = v6 ? inet_pton(AF_INET6, address, &endpoint->v6.sin6_addr)
                    : inet_pton(AF_INET, address, &endpoint->v4.sin_addr);
    free(host);
    return parsed == 1;
}

int endpoint_parse(const char *text, union endpoint *endpoint, struct failure *why)
{
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    int64_t port = number_parse(digits, UINT16_MAX);
    if (port < 0 || !parse_host(text, colon ? (size_t)(colon - text) : 0, endpoint))
        return remedy(why, fail(why, EINVAL, "'%.200s' is not [HOST:]PORT", text),
                      "Write it like 6060, 10.0.0.5:6060, 0.0.0.0:6060 or [::1]:6060. Port 0 picks "
                      "a free one.");
    endpoint->v4.sin_port = htons((uint16_t)port); /* sin6_port has the same offset */
    return 0;
}

int endpoint_listen(union endpoint *endpoint, struct failure *why)
{
    socklen_t size =
        endpoint->any.sa_family == AF_INET6 ? sizeof endpoint->v6 : sizeof endpoint->v4;
    int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &endpoint->any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &endpoint->any, &size) == 0)
        return fd;
    int error = errno;
    if (fd >= 0)
        close(fd);
    return remedy(
        why,
        fail(why, error, "cannot listen on %s: %s", endpoint_text(endpoint).text, strerror(error)),
        error == EADDRNOTAVAIL ? "Give an address of this machine."
                               : "Give another port, or 0 for a free one.");
}

bool endpoint_is_loopback(const union endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&endpoint->v6.sin6_addr);
    return ntohl(endpoint->v4.sin_addr.s_addr) >> 24 == LOOPBACK_NET;
}

bool endpoint_names_loopback(const char *host)
{
    union endpoint endpoint;
    return parse_host(host, strlen(host), &endpoint) && endpoint_is_loopback(&endpoint);
}

struct endpoint_text endpoint_text(const union endpoint *endpoint)
{
    struct endpoint_text result;
    char host[INET6_ADDRSTRLEN];
    bool v6 = endpoint->any.sa_family == AF_INET6;
    inet_ntop(endpoint->any.sa_family,
              v6 ? (const void *)&endpoint->v6.sin6_addr : &endpoint->v4.sin_addr, host,
              sizeof host);
    snprintf(result.text, sizeof result.text, v6 ? "[%s]:%u" : "%s:%u", host,
             ntohs(endpoint->v4.sin_port));
    return result;
}
