#include "serve/scrapes.h"

#include <event2/event.h>

#include "base/clock.h"
#include "output/formats.h"
#include "report/convert.h"
#include "serve/reply.h"
#include "serve/symbols.h"
#include "trace/procfs.h"

/* Each keeps a copy of the run. */
#define MOST_DIFFERENCES 16

static const struct {
    encoder *encode;
    const char *type;
} ENCODINGS[] = {
    [SCRAPE_HEAP] = {pprof_encode, REPLY_BINARY},
    [SCRAPE_ALLOCS] = {pprof_encode, REPLY_BINARY},
    [SCRAPE_LEGACY] = {legacy_encode, REPLY_TEXT},
    [SCRAPE_PAGE] = {html_encode, REPLY_HTML},
};

/* One look at the process, and what has been made of it so far. */
struct look {
    struct reporter *reporter;
    struct run *run;
    struct profile *profile;
    struct buffer encoded[COUNT_OF(ENCODINGS)];
};

/* Scrapers insist on Go's four types. Only the page keeps to --type. */
static void reply_with_profile(const struct scrape *scrape, const struct profile *whole,
                               struct buffer *encoded)
{
    struct profile profile = *whole;
    struct failure why;
    profile.time = clock_read(CLOCK_REALTIME);
    profile.pprof_type_count = min_u64(profile.type_count, PEAK_SPACE);
    if (scrape->kind != SCRAPE_PAGE)
        profile.default_type =
            (scrape->kind == SCRAPE_ALLOCS || profile.type_count <= INUSE_OBJECTS ? ALLOC_SPACE
                                                                                  : INUSE_SPACE);
    if (!encoded->count && ENCODINGS[scrape->kind].encode(&profile, encoded, &why) < 0) {
        encoded->count = 0;
        reply_error(scrape->request, HTTP_INTERNAL, "%s", why.cause);
    } else {
        reply_with(scrape->request, ENCODINGS[scrape->kind].type, encoded->items, encoded->count);
    }
}

static void reply_with_difference(const struct look *look, const struct scrape *scrape)
{
    struct buffer encoded = {0};
    struct profile *profile = report_profile(look->reporter, look->run);
    convert_subtract(profile, look->run, scrape->base);
    reply_with_profile(scrape, profile, &encoded);
    profile_destroy(profile);
    VEC_FREE(&encoded);
}

/* The arguments are parted by NULs, as Go has them. */
static void reply_with_command(const struct look *look, struct evhttp_request *request)
{
    size_t size = 0;
    char *words = procfs_read(&size, "/proc/%d/cmdline", look->run->processes.items[0].pid);
    reply_with(request, REPLY_TEXT, words, words && size ? size - (words[size - 1] == '\0') : 0);
    free(words);
}

static void answer(struct look *look, const struct scrape *scrape)
{
    if (scrape->kind == SCRAPE_COMMAND) {
        reply_with_command(look, scrape->request);
    } else if (scrape->kind == SCRAPE_SYMBOLS) {
        symbols_reply(scrape->request, look->reporter, look->run);
    } else if (scrape->base) {
        reply_with_difference(look, scrape);
    } else {
        if (!look->profile)
            look->profile = report_profile(look->reporter, look->run);
        reply_with_profile(scrape, look->profile, &look->encoded[scrape->kind]);
    }
}

static void set_timer(struct scrapes *scrapes)
{
    uint64_t due = NEVER, now = clock_now();
    VEC_EACH (scrape, &scrapes->waiting)
        due = min_u64(due, scrape->due);
    struct timespec wait = clock_timespec(due - min_u64(due, now));
    if (due != NEVER)
        event_add(scrapes->timer, &(struct timeval){wait.tv_sec, wait.tv_nsec / 1000 + 1});
}

/* Returns whether it is done with. */
static bool advance(struct scrapes *scrapes, struct look *look, struct scrape *scrape)
{
    if (scrape->seconds && !scrape->base && (scrape->base = exchange_ask(scrapes->exchange))) {
        scrape->due = clock_now() + scrape->seconds * SECOND;
        return false;
    }
    if (!look->run)
        look->run = exchange_ask(scrapes->exchange);
    if (look->run)
        answer(look, scrape);
    else
        reply_error(scrape->request, HTTP_SERVUNAVAIL, "Profiling has ended.");
    run_destroy(scrape->base);
    return true;
}

static void answer_until(struct scrapes *scrapes, uint64_t time)
{
    struct look look = {.reporter = scrapes->reporter};
    size_t kept = 0;
    VEC_EACH (scrape, &scrapes->waiting) {
        if (scrape->due > time || !advance(scrapes, &look, scrape))
            scrapes->waiting.items[kept++] = *scrape;
    }
    scrapes->waiting.count = kept;
    for (size_t i = 0; i < COUNT_OF(look.encoded); i++)
        VEC_FREE(&look.encoded[i]);
    profile_destroy(look.profile);
    run_destroy(look.run);
    set_timer(scrapes);
}

static void on_timer(int fd, short what, void *context)
{
    (void)fd, (void)what;
    answer_until(context, clock_now());
}

void scrapes_start(struct scrapes *scrapes, struct event_base *base, struct exchange *exchange,
                   struct reporter *reporter)
{
    *scrapes = (struct scrapes){exchange, reporter, .timer = evtimer_new(base, on_timer, scrapes)};
}

void scrapes_add(struct scrapes *scrapes, struct evhttp_request *request, enum scrape_kind kind,
                 unsigned seconds)
{
    size_t differences = 0;
    VEC_EACH (scrape, &scrapes->waiting)
        differences += scrape->seconds > 0;
    if (seconds && differences == MOST_DIFFERENCES) {
        reply_error(request, HTTP_SERVUNAVAIL,
                    "%d requests with seconds are under way. Try again later.", MOST_DIFFERENCES);
        return;
    }
    VEC_PUSH(&scrapes->waiting, {request, kind, .seconds = seconds});
    set_timer(scrapes);
}

/* The exchange is closed by now. */
void scrapes_refuse_all(struct scrapes *scrapes)
{
    answer_until(scrapes, NEVER);
}

void scrapes_release(struct scrapes *scrapes)
{
    scrapes_refuse_all(scrapes);
    VEC_FREE(&scrapes->waiting);
    event_free(scrapes->timer);
}
