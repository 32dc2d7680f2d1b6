#include "serve/answers.h"

#include "base/clock.h"
#include "output/formats/formats.h"
#include "output/formats/goroutines.h"
#include "output/formats/pprof.h"
#include "output/threads.h"
#include "procfs/file.h"
#include "report/hints.h"
#include "serve/reply.h"
#include "serve/symbols.h"

static const struct {
    encoder *encode;
    const char *type;
} ENCODINGS[] = {
    [SCRAPE_HEAP] = {pprof_encode_lean, REPLY_BINARY},
    [SCRAPE_ALLOCS] = {pprof_encode_lean, REPLY_BINARY},
    [SCRAPE_LEGACY] = {legacy_encode, REPLY_TEXT},
    [SCRAPE_PAGE] = {html_encode_live, REPLY_HTML},
};

/* Only the HTML page honours --type. */
static size_t default_type(const struct scrape *scrape, const struct profile *profile)
{
    if (scrape->type)
        return profile_find_type(profile, (enum sample_type_id)(scrape->type - SAMPLE_TYPES));
    if (scrape->kind == SCRAPE_PAGE)
        return profile->default_type;
    bool shows_live = scrape->kind != SCRAPE_ALLOCS && profile->run.has_frees;
    return profile_find_type(profile, shows_live ? INUSE_SPACE : ALLOC_SPACE);
}

/* Scrapers require exactly Go's four sample types, make a series of each label's values, and expect
 * the profile's time to be that of the scrape. */
static int encode(const struct scrape *scrape, const struct profile *shared, struct buffer *out,
                  struct failure *why)
{
    bool merges = scrape->kind != SCRAPE_PAGE;
    struct profile profile = merges ? profile_merged(shared, scrape->with_threads) : *shared;
    if (merges)
        profile.run.started = clock_read(CLOCK_REALTIME);
    profile.default_type = default_type(scrape, shared);
    profile.types.items =
        xcopy(shared->types.items, shared->types.count * sizeof *shared->types.items);
    VEC_EACH (type, &profile.types)
        type->in_pprof = type->is_standard || type == profile_type(&profile, profile.default_type);
    int result = ENCODINGS[scrape->kind].encode(&profile, out, why);
    VEC_FREE(&profile.types);
    if (merges)
        profile_merged_release(&profile);
    return result;
}

static void reply_with_profile(const struct scrape *scrape, const struct profile *profile,
                               struct buffer *encoded)
{
    struct failure why;
    if (scrape->type && default_type(scrape, profile) == NO_TYPE) {
        reply_error(scrape->request, HTTP_NOTFOUND, "This run does not measure %s.",
                    scrape->type->name);
    } else if (!encoded->count && encode(scrape, profile, encoded, &why) < 0) {
        encoded->count = 0;
        reply_error(scrape->request, HTTP_INTERNAL, "%s", why.cause);
    } else {
        reply_with(scrape->request, ENCODINGS[scrape->kind].type, encoded->items, encoded->count);
    }
}

/* The bytes that an earlier scrape of the same form got, or else an empty buffer. */
static struct buffer *shared_encoding(struct answers *answers, const struct scrape *scrape)
{
    VEC_EACH (encoding, &answers->encodings) {
        const struct scrape *first = &encoding->first;
        if (first->kind == scrape->kind && first->type == scrape->type &&
            first->with_threads == scrape->with_threads)
            return &encoding->bytes;
    }
    struct encoding *added = VEC_PUSH(&answers->encodings, {.first = *scrape});
    return &added->bytes;
}

/* Replies with an error if there is no memory for the profile. */
static bool build_profile(const struct answers *answers, const struct scrape *scrape,
                          struct profile **profile)
{
    struct failure why;
    int result = reporter_build(answers->reporter, answers->recording, scrape->base, profile, &why);
    if (result < 0)
        reply_error(scrape->request, HTTP_SERVUNAVAIL, "Try again later: %s.", why.cause);
    return result == 0;
}

static void reply_with_difference(const struct answers *answers, const struct scrape *scrape)
{
    struct buffer encoded = {0};
    struct profile *profile;
    if (!build_profile(answers, scrape, &profile))
        return;
    reply_with_profile(scrape, profile, &encoded);
    profile_destroy(profile);
    VEC_FREE(&encoded);
}

static void reply_with_threads(struct answers *answers, const struct scrape *scrape)
{
    if (!answers->recording->processes.count) {
        reply_error(scrape->request, HTTP_SERVUNAVAIL, "No process is being traced any more.");
        return;
    }
    if (!answers->profile && !build_profile(answers, scrape, &answers->profile))
        return;
    encoder *encode_threads = scrape->debug == 0 ? pprof_encode_lean
                              : scrape->debug == 1 || scrape->kind == SCRAPE_THREADCREATE
                                  ? goroutine_counts_encode
                                  : goroutine_stacks_encode;
    struct buffer encoded = {0};
    struct failure why;
    if (encode_threads(answers->profile, &encoded, &why) < 0)
        reply_error(scrape->request, HTTP_INTERNAL, "%s", why.cause);
    else
        reply_with(scrape->request, scrape->debug ? REPLY_TEXT : REPLY_BINARY, encoded.items,
                   encoded.count);
    VEC_FREE(&encoded);
}

/* The arguments are separated by NULs, as in Go's /debug/pprof/cmdline. */
static void reply_with_command(const struct answers *answers, struct evhttp_request *request)
{
    size_t size = 0;
    char *words =
        procfs_read(&size, "/proc/%d/cmdline", answers->recording->processes.items[0].info.pid);
    reply_with(request, REPLY_TEXT, words, words && size ? size - (words[size - 1] == '\0') : 0);
    free(words);
}

/* A profile that was built for an earlier scrape lacks the accounts. */
static void add_accounts(struct answers *answers)
{
    answers->has_walked = true;
    answers->walker.walk(answers->walker.context, answers->recording);
    profile_destroy(answers->profile);
    answers->profile = NULL;
}

void answers_reply(struct answers *answers, const struct scrape *scrape)
{
    if (!answers->has_walked && (scrape->kind == SCRAPE_LEGACY || scrape->kind == SCRAPE_PAGE))
        add_accounts(answers);
    if (scrape->kind == SCRAPE_COMMAND) {
        reply_with_command(answers, scrape->request);
    } else if (scrape->kind == SCRAPE_SYMBOLS) {
        symbols_reply(scrape->request, answers->reporter, answers->recording);
    } else if (answers->recording->run.is_thread_dump) {
        reply_with_threads(answers, scrape);
    } else if (scrape->base) {
        reply_with_difference(answers, scrape);
    } else if (answers->profile || build_profile(answers, scrape, &answers->profile)) {
        struct buffer *encoded = shared_encoding(answers, scrape);
        if (scrape->kind == SCRAPE_PAGE && !encoded->count) /* no other scrape shows hints */
            hints_find(answers->profile);
        reply_with_profile(scrape, answers->profile, encoded);
    }
}

void answers_release(struct answers *answers)
{
    VEC_EACH (encoding, &answers->encodings)
        VEC_FREE(&encoding->bytes);
    VEC_FREE(&answers->encodings);
    profile_destroy(answers->profile);
    recording_destroy(answers->recording);
    if (answers->recording)
        reporter_give_back_memory(answers->reporter);
}
