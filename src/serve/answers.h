/* Replies to scrapes from one recording. Its profile and each encoding are built once, and shared
 * by all the scrapes that are answered together. */
#pragma once

#include <event2/http.h>

#include "base/buffer.h"
#include "report/reporter.h"
#include "serve/heap_walker.h"

enum scrape_kind {
    SCRAPE_HEAP,
    SCRAPE_ALLOCS,
    SCRAPE_LEGACY,
    SCRAPE_PAGE,
    SCRAPE_COMMAND,
    SCRAPE_SYMBOLS,
};

struct scrape {
    struct evhttp_request *request;
    enum scrape_kind kind;
    unsigned seconds;
    uint64_t due;
    struct recording *base; /* with `seconds`: the recording at the start, once taken */
};

struct answers {
    struct reporter *reporter;
    struct heap_walker walker;
    bool has_walked;
    struct recording *recording; /* freed by answers_release() */
    struct profile *profile;
    struct buffer encoded[SCRAPE_PAGE + 1];
};

void answers_reply(struct answers *answers, const struct scrape *scrape);
void answers_release(struct answers *answers);
