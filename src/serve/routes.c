#include "serve/routes.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "serve/endpoint.h"
#include "serve/index.h"
#include "serve/reply.h"

#define MAX_SECONDS 3600

enum {
    HTTP_FORBIDDEN = 403,
};

static const char *const GO_ONLY[] = {"profile", "block", "mutex", "trace"};

/* What follows NAME in the query, or NULL. libevent's parser refuses a name with no value. */
static const char *find_parameter(const char *query, const char *name)
{
    for (const char *at = query; at; at = strchr(at, '&'), at = at ? at + 1 : NULL) {
        if (text_starts_with(at, name) && strchr("=&", at[strlen(name)]))
            return at + strlen(name);
    }
    return NULL;
}

/* `value` is what find_parameter() gave. Returns 0 unless that is "=" and a whole number. */
static uint64_t number_of(const char *value)
{
    bool is_number =
        value && value[0] == '=' && strchr("&", value[1 + strspn(value + 1, "0123456789")]);
    return is_number ? number_at(value + 1, 10) : 0;
}

/* `value` is what find_parameter() gave. */
static bool value_is(const char *value, const char *word)
{
    return value && value[0] == '=' && text_starts_with(value + 1, word) &&
           strchr("&", value[1 + strlen(word)]);
}

/* NULL unless the value names a type that a scrape can have. */
static const struct sample_type *type_of(const char *value)
{
    for (enum sample_type_id id = 0; id < SAMPLE_TYPE_COUNT; id++) {
        const struct sample_type *type = &SAMPLE_TYPES[id];
        if ((type->is_standard || id == RESIDENT_SPACE) && value_is(value, type->name))
            return type;
    }
    return NULL;
}

static void on_profile(struct routes *routes, struct evhttp_request *request, enum scrape_kind kind)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    const char *timed = find_parameter(query, "seconds"), *typed = find_parameter(query, "type"),
               *labels = find_parameter(query, "labels");
    uint64_t seconds = number_of(timed);
    bool debug = kind != SCRAPE_PAGE && number_of(find_parameter(query, "debug")) > 0;
    struct scrape scrape = {request, debug ? SCRAPE_LEGACY : kind, (unsigned)seconds,
                            type_of(typed), .with_threads = value_is(labels, "thread")};
    if (timed && kind == SCRAPE_PAGE)
        reply_error(request, HTTP_BADREQUEST, "seconds works only with heap and allocs.");
    else if (timed && (seconds < 1 || seconds > MAX_SECONDS))
        reply_error(request, HTTP_BADREQUEST, "seconds must be a whole number from 1 to %d.",
                    MAX_SECONDS);
    else if (timed && debug)
        reply_error(request, HTTP_BADREQUEST, "seconds and debug cannot be used together.");
    else if (typed && !scrape.type)
        reply_error(request, HTTP_BADREQUEST,
                    "type must be alloc_objects, alloc_space, inuse_objects, inuse_space or "
                    "resident_space.");
    else if (debug && scrape_needs_residency(&scrape))
        reply_error(request, HTTP_BADREQUEST,
                    "type=resident_space and debug cannot be used together.");
    else if (labels && !scrape.with_threads)
        reply_error(request, HTTP_BADREQUEST, "labels must be thread.");
    else
        scrapes_add(&routes->scrapes, scrape);
}

static void on_threads(struct routes *routes, struct evhttp_request *request, enum scrape_kind kind)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    if (find_parameter(query, "seconds") || find_parameter(query, "type"))
        reply_error(request, HTTP_BADREQUEST, "seconds and type work only with heap and allocs.");
    else
        scrapes_add(
            &routes->scrapes,
            (struct scrape){request, kind, .debug = number_of(find_parameter(query, "debug"))});
}

static void on_unknown(struct evhttp_request *request, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(GO_ONLY); i++) {
        if (strcmp(name, GO_ONLY[i]) == 0) {
            reply_error(request, HTTP_NOTFOUND,
                        "This is a heap profiler, and has no %s: ask for heap or allocs.",
                        GO_ONLY[i]);
            return;
        }
    }
    reply_error(request, HTTP_NOTFOUND, "There is no such page. See " ROUTE_PREFIX ".");
}

static void on_page(struct routes *routes, struct evhttp_request *request, const char *name)
{
    if (!name[0])
        index_reply(request, routes->target);
    else if (strcmp(name, "heap") == 0)
        on_profile(routes, request, SCRAPE_HEAP);
    else if (strcmp(name, "allocs") == 0)
        on_profile(routes, request, SCRAPE_ALLOCS);
    else if (strcmp(name, "flamegraph") == 0)
        on_profile(routes, request, SCRAPE_PAGE);
    else if (strcmp(name, "goroutine") == 0)
        on_threads(routes, request, SCRAPE_GOROUTINE);
    else if (strcmp(name, "threadcreate") == 0)
        on_threads(routes, request, SCRAPE_THREADCREATE);
    else if (strcmp(name, "cmdline") == 0)
        scrapes_add(&routes->scrapes, (struct scrape){request, .kind = SCRAPE_COMMAND});
    else if (strcmp(name, "symbol") == 0)
        scrapes_add(&routes->scrapes, (struct scrape){request, .kind = SCRAPE_SYMBOLS});
    else
        on_unknown(request, name);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct routes *routes = context;
    const char *host = evhttp_request_get_host(request);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    path = path ? path : "";
    /* Prevents DNS rebinding: a web page could otherwise read the profiles through a host name of
     * its own that resolves to 127.0.0.1. */
    if (routes->on_loopback && host && !endpoint_names_loopback(host)) {
        reply_error(request, HTTP_FORBIDDEN,
                    "On loopback, the Host must be localhost or a loopback address.");
    } else if (text_starts_with(path, ROUTE_PREFIX)) {
        on_page(routes, request, path + strlen(ROUTE_PREFIX));
    } else if (strcmp(path, "/") == 0 || strcmp(path, "/debug/pprof") == 0) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Location", ROUTE_PREFIX);
        reply_error(request, HTTP_MOVETEMP, "See " ROUTE_PREFIX ".");
    } else {
        on_unknown(request, "");
    }
}

void routes_start(struct routes *routes, struct evhttp *http)
{
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST);
    evhttp_set_gencb(http, on_request, routes);
}
