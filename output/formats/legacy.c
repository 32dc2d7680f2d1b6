/* The text format of Go's heap?debug=1. */
#include <inttypes.h>

#include "output/describe.h"
#include "output/formats/formats.h"

enum {
    ALLOCATED_OBJECTS,
    ALLOCATED_BYTES,
    LIVE_OBJECTS,
    LIVE_BYTES,
};

/* Rows hold return addresses, from which pprof takes one. */
static void put_stack(struct buffer *out, const struct profile *profile,
                      const struct profile_sample *sample)
{
    for (size_t frame = 0; frame < sample->depth; frame++)
        buffer_printf(out, " %#" PRIx64,
                      profile_location(profile, sample->locations[frame])->address + 1);
    buffer_printf(out, "\n");
    SAMPLE_EACH_PLACE (place, profile, sample) {
        char *text = describe_place(profile, sample, place);
        buffer_printf(out, "#\t%#" PRIx64 "\t%s\n",
                      profile_location(profile, sample->locations[place.frame])->address, text);
        free(text);
    }
    buffer_printf(out, "\n");
}

int legacy_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    (void)why;
    const struct profile_amount *totals = profile->facts.totals;
    /* pprof drops the allocated types if their totals are spelled as the live ones are. Any rate
     * but 2 would make it scale the values again. */
    bool all_live = totals[LIVE_OBJECTS].value == totals[ALLOCATED_OBJECTS].value;
    buffer_printf(out, "heap profile: %.0f: %.0f [%s%.0f: %.0f] @ heap/2\n",
                  totals[LIVE_OBJECTS].value, totals[LIVE_BYTES].value, all_live ? "0" : "",
                  totals[ALLOCATED_OBJECTS].value, totals[ALLOCATED_BYTES].value);
    VEC_EACH (sample, &profile->samples) {
        const int64_t *values = sample->values;
        buffer_printf(out, "%" PRId64 ": %" PRId64 " [%" PRId64 ": %" PRId64 "] @",
                      values[LIVE_OBJECTS], values[LIVE_BYTES], values[ALLOCATED_OBJECTS],
                      values[ALLOCATED_BYTES]);
        put_stack(out, profile, sample);
    }
    VEC_EACH (comment, &profile->comments)
        buffer_printf(out, "# %s\n", profile_string(profile, *comment));
    return 0;
}
