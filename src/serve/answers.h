/* One look at the process, and the answers that are made of it. */
#pragma once

#include <event2/http.h>

#include "base/buffer.h"
#include "report/reporter.h"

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
    struct recording *base; /* of a difference, once it has begun */
};

struct answers {
    struct reporter *reporter;
    struct recording *recording; /* its own */
    struct profile *profile;
    struct buffer encoded[SCRAPE_PAGE + 1];
};

void answers_reply(struct answers *answers, const struct scrape *scrape);
void answers_release(struct answers *answers);
