/* The text format of Go's heap?debug=1. */
#include <inttypes.h>

#include "output/describe.h"
#include "output/formats/formats.h"
#include "output/formats/legacy_stack.h"

/* As Go writes the labels of its goroutine profile. */
static void put_label(struct buffer *out, const char *thread)
{
    buffer_printf(out, "# labels: {\"thread\":\"");
    for (const char *at = thread; *at; at++)
        buffer_printf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    buffer_printf(out, "\"}\n");
}

static void put_stack(struct buffer *out, const struct profile *profile,
                      const struct profile_sample *sample)
{
    legacy_stack_put_addresses(out, profile, &sample->stack);
    if (sample->thread)
        put_label(out, profile_string(profile, sample->thread));
    legacy_stack_put_calls(out, profile, &sample->stack);
}

/* In the form of the runtime.MemStats with which Go's profile ends. */
static void put_account(struct buffer *out, const struct process_info *process)
{
    buffer_printf(out, "\n# memory of %d (%s)\n", process->pid, process->name);
    struct account_figures figures = account_figures(&process->memory);
    for (size_t i = 0; i < COUNT_OF(figures.all); i++) {
        if (figures.all[i].value >= 0)
            buffer_printf(out, "# %s = %" PRId64 "\n", figures.all[i].name, figures.all[i].value);
    }
}

int legacy_encode(const struct profile *profile, struct buffer *out, struct failure *why)
{
    (void)why;
    double live_objects = profile_total(profile, INUSE_OBJECTS).value;
    double allocated_objects = profile_total(profile, ALLOC_OBJECTS).value;
    /* pprof drops the alloc_* types if their totals are the same text as the in-use ones, so a
     * leading zero makes them differ. "heap/2" declares a sampling period of 1; with a higher one,
     * pprof would scale the values again. */
    buffer_printf(out, "heap profile: %.0f: %.0f [%s%.0f: %.0f] @ heap/2\n", live_objects,
                  profile_total(profile, INUSE_SPACE).value,
                  live_objects == allocated_objects ? "0" : "", allocated_objects,
                  profile_total(profile, ALLOC_SPACE).value);
    VEC_EACH (sample, &profile->samples) {
        if (sample->is_mapping)
            continue;
        buffer_printf(out, "%" PRId64 ": %" PRId64 " [%" PRId64 ": %" PRId64 "] @",
                      profile_sample_value(profile, sample, INUSE_OBJECTS),
                      profile_sample_value(profile, sample, INUSE_SPACE),
                      profile_sample_value(profile, sample, ALLOC_OBJECTS),
                      profile_sample_value(profile, sample, ALLOC_SPACE));
        put_stack(out, profile, sample);
    }
    VEC_EACH (comment, &profile->comments)
        buffer_printf(out, "# %s\n", profile_string(profile, *comment));
    VEC_EACH (process, &profile->processes) {
        if (process->info.memory.was_made)
            put_account(out, &process->info);
    }
    return 0;
}
