/* Replies to scrapes from one recording. Its profile and each encoding are built once, and shared
 * by all the scrapes that are answered together. */
#pragma once

#include <event2/http.h>

#include "base/buffer.h"
#include "report/reporter.h"
#include "serve/exchange.h"
#include "serve/heap_walker.h"

enum scrape_kind {
    SCRAPE_HEAP,
    SCRAPE_ALLOCS,
    SCRAPE_LEGACY,
    SCRAPE_PAGE,
    SCRAPE_COMMAND,
    SCRAPE_SYMBOLS,
    SCRAPE_GOROUTINE,
    SCRAPE_THREADCREATE,
};

struct scrape {
    struct evhttp_request *request;
    enum scrape_kind kind;
    unsigned seconds;               /* the answer is the difference over that time; or 0 */
    const struct sample_type *type; /* the default type that the query asks for, or NULL */
    bool with_threads;              /* the samples keep their "thread" label */
    uint64_t debug; /* of goroutine and threadcreate: 0 for pprof, or a text format */
    uint64_t due;
    struct recording *base; /* with `seconds`: the recording at the start, once taken */
};

static inline bool scrape_needs_residency(const struct scrape *scrape)
{
    return scrape->type == &SAMPLE_TYPES[RESIDENT_SPACE];
}

static inline enum recording_kind scrape_recording_kind(const struct scrape *scrape)
{
    return scrape->kind == SCRAPE_GOROUTINE      ? RECORDING_THREADS
           : scrape->kind == SCRAPE_THREADCREATE ? RECORDING_CREATORS
           : scrape->kind == SCRAPE_SYMBOLS      ? RECORDING_MODULES
           : scrape_needs_residency(scrape)      ? RECORDING_RESIDENT
                                                 : RECORDING_HEAP;
}

struct encoding {
    struct scrape first; /* the scrape for which it was made */
    struct buffer bytes;
};

struct answers {
    struct reporter *reporter;
    struct heap_walker walker;
    bool has_walked;
    struct recording *recording; /* freed by answers_release() */
    struct profile *profile;
    VEC(struct encoding) encodings;
};

void answers_reply(struct answers *answers, const struct scrape *scrape);
void answers_release(struct answers *answers);
