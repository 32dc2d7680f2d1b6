#include "serve/symbols.h"

#include <event2/buffer.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/number.h"
#include "serve/reply.h"

static char *words_of(struct evhttp_request *request)
{
    if (evhttp_request_get_command(request) != EVHTTP_REQ_POST) {
        const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
        return xstring(query ? query : "");
    }
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    size_t size = evbuffer_get_length(body);
    char *words = xzalloc(size + 1, 1);
    evbuffer_copyout(body, words, size);
    return words;
}

void symbols_reply(struct evhttp_request *request, struct reporter *reporter,
                   const struct recording *recording)
{
    VEC(uint64_t) addresses = {0};
    char *words = words_of(request);
    for (char *rest = words, *word; (word = strsep(&rest, "+"));)
        VEC_PUSH(&addresses, number_at(word, 0));
    struct profile *named =
        reporter_name_addresses(reporter, recording, addresses.items, addresses.count);

    /* pprof only checks that num_symbols is not 0. */
    struct buffer text = {0};
    buffer_printf(&text, "num_symbols: 1\n");
    VEC_EACH (sample, &named->samples) {
        const struct profile_location *location =
            profile_location(named, sample->stack.locations[0]);
        if (location->line_count)
            buffer_printf(
                &text, "%#" PRIx64 " %s\n", location->address,
                profile_string(named, profile_function(named, location->lines[0].function)->name));
    }
    reply_with(request, REPLY_TEXT, text.items, text.count);
    VEC_FREE(&text);
    profile_destroy(named);
    VEC_FREE(&addresses);
    free(words);
}
