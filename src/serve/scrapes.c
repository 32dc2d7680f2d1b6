#include "serve/scrapes.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <poll.h>

#include "base/clock.h"
#include "serve/reply.h"

/* The most requests with ?seconds= at one time. Each keeps a recording in memory. */
#define MAX_DIFFERENCES 16

#define HANG_UP_CHECK SECOND

/* evhttp does not watch a connection while its request waits. */
static bool has_hung_up(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    int fd = connection ? bufferevent_getfd(evhttp_connection_get_bufferevent(connection)) : -1;
    return fd < 0 || poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0;
}

static void drop_abandoned(struct scrapes *scrapes)
{
    for (size_t i = scrapes->waiting.count; i-- > 0;) {
        struct scrape *scrape = &scrapes->waiting.items[i];
        if (!scrape->seconds || !has_hung_up(scrape->request))
            continue;
        reply_error(scrape->request, HTTP_BADREQUEST, "The connection was closed too early.");
        recording_destroy(scrape->base);
        VEC_CLOSE_GAP(&scrapes->waiting, i);
    }
}

static void set_timer(struct scrapes *scrapes)
{
    uint64_t due = NEVER, now = clock_now();
    VEC_EACH (scrape, &scrapes->waiting)
        due = min_u64(due, scrape->due);
    struct timespec wait = clock_timespec(min_u64(due - min_u64(due, now), HANG_UP_CHECK));
    if (due != NEVER)
        event_add(scrapes->timer, &(struct timeval){wait.tv_sec, wait.tv_nsec / 1000 + 1});
}

/* NULL once profiling has ended. */
static struct recording *ask_for_recording(struct scrapes *scrapes, const struct scrape *scrape)
{
    struct recording *recording = exchange_ask(scrapes->exchange, scrape_recording_kind(scrape));
    if (recording && !recording->run.is_thread_dump)
        scrapes->walker.complete(recording);
    return recording;
}

static void start_differences(struct scrapes *scrapes)
{
    VEC_EACH (scrape, &scrapes->waiting) {
        if (scrape->seconds && !scrape->base && (scrape->base = ask_for_recording(scrapes, scrape)))
            scrape->due = clock_now() + scrape->seconds * SECOND;
    }
}

static void answer(struct scrapes *scrapes, struct answers *answers, struct scrape *scrape)
{
    if (!answers->recording)
        answers->recording = ask_for_recording(scrapes, scrape);
    if (answers->recording)
        answers_reply(answers, scrape);
    else
        reply_error(scrape->request, HTTP_SERVUNAVAIL, "Profiling has ended.");
    recording_destroy(scrape->base);
}

static void answer_together(struct scrapes *scrapes, uint64_t time, enum recording_kind kind)
{
    struct answers answers = {.reporter = scrapes->reporter, .walker = scrapes->walker};
    size_t kept = 0;
    VEC_EACH (scrape, &scrapes->waiting) {
        if (scrape->due <= time && scrape_recording_kind(scrape) == kind)
            answer(scrapes, &answers, scrape);
        else
            scrapes->waiting.items[kept++] = *scrape;
    }
    scrapes->waiting.count = kept;
    answers_release(&answers);
}

static void answer_until(struct scrapes *scrapes, uint64_t time)
{
    start_differences(scrapes);
    for (enum recording_kind kind = 0; kind < RECORDING_KIND_COUNT; kind++)
        answer_together(scrapes, time, kind);
    set_timer(scrapes);
}

static void on_timer(int fd, short what, void *context)
{
    (void)fd, (void)what;
    struct scrapes *scrapes = context;
    drop_abandoned(scrapes);
    answer_until(scrapes, clock_now());
    connections_excuse_delay(scrapes->connections);
}

void scrapes_start(struct scrapes *scrapes, struct event_base *base, struct exchange *exchange,
                   struct reporter *reporter, struct heap_walker walker,
                   const struct connections *connections)
{
    *scrapes = (struct scrapes){exchange, reporter, walker, connections,
                                .timer = evtimer_new(base, on_timer, scrapes)};
}

void scrapes_add(struct scrapes *scrapes, struct scrape added)
{
    size_t differences = 0;
    drop_abandoned(scrapes);
    VEC_EACH (scrape, &scrapes->waiting)
        differences += scrape->seconds > 0;
    if (added.seconds && differences == MAX_DIFFERENCES) {
        reply_error(added.request, HTTP_SERVUNAVAIL,
                    "%d requests with seconds are under way. Try again later.", MAX_DIFFERENCES);
        return;
    }
    VEC_PUSH(&scrapes->waiting, added);
    set_timer(scrapes);
}

/* The exchange must be closed already, so that every waiting scrape gets an error reply. */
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
