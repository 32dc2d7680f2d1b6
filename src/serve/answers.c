#include "serve/answers.h"

#include "base/clock.h"
#include "output/formats/formats.h"
#include "procfs/file.h"
#include "serve/reply.h"
#include "serve/symbols.h"

static const struct {
    encoder *encode;
    const char *type;
} ENCODINGS[] = {
    [SCRAPE_HEAP] = {pprof_encode, REPLY_BINARY},
    [SCRAPE_ALLOCS] = {pprof_encode, REPLY_BINARY},
    [SCRAPE_LEGACY] = {legacy_encode, REPLY_TEXT},
    [SCRAPE_PAGE] = {html_encode, REPLY_HTML},
};

/* Scrapers require exactly Go's four sample types, and expect the profile's time to be that of the
 * scrape. Only the HTML page honours --type. */
static void reply_with_profile(const struct scrape *scrape, const struct profile *shared,
                               struct buffer *encoded)
{
    struct profile profile = *shared; /* a shallow copy, but for `types` */
    struct failure why;
    profile.run.started = clock_read(CLOCK_REALTIME);
    profile.types.items =
        xcopy(shared->types.items, shared->types.count * sizeof *shared->types.items);
    VEC_EACH (type, &profile.types)
        type->in_pprof = type->is_standard;
    bool shows_live = scrape->kind != SCRAPE_ALLOCS && profile.run.has_frees;
    if (scrape->kind != SCRAPE_PAGE)
        profile.default_type = profile_find_type(&profile, shows_live ? INUSE_SPACE : ALLOC_SPACE);
    if (!encoded->count && ENCODINGS[scrape->kind].encode(&profile, encoded, &why) < 0) {
        encoded->count = 0;
        reply_error(scrape->request, HTTP_INTERNAL, "%s", why.cause);
    } else {
        reply_with(scrape->request, ENCODINGS[scrape->kind].type, encoded->items, encoded->count);
    }
    VEC_FREE(&profile.types);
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
    } else if (scrape->base) {
        reply_with_difference(answers, scrape);
    } else if (answers->profile || build_profile(answers, scrape, &answers->profile)) {
        reply_with_profile(scrape, answers->profile, &answers->encoded[scrape->kind]);
    }
}

void answers_release(struct answers *answers)
{
    for (size_t i = 0; i < COUNT_OF(answers->encoded); i++)
        VEC_FREE(&answers->encoded[i]);
    profile_destroy(answers->profile);
    recording_destroy(answers->recording);
    if (answers->recording)
        reporter_give_back_memory(answers->reporter);
}
