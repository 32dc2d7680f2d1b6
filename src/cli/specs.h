/* The options: their names, their help, and what each does with its value. */
#pragma once

#include "cli/modes.h"

#define DEFAULT_OUTPUT "cmemprof.%n.%p.pb.gz"
#define ONE_PROCESS "Give one pid. --follow-forks adds its children."

/* The modes in which an option has a meaning. */
enum {
    FOR_PROFILE = 1 << MODE_PROFILE,
    FOR_INSPECT = 1 << MODE_INSPECT,
    FOR_STACKS = 1 << MODE_STACKS,
    FOR_REPORT = 1 << MODE_REPORT,
    FOR_HEAPS = FOR_PROFILE | FOR_INSPECT | FOR_REPORT,
    FOR_ALL = FOR_HEAPS | FOR_STACKS,
};

/* An option has either `value` and `set`, or `turn_on`. */
struct option_spec {
    char letter;      /* or 0 */
    bool is_verbatim; /* the value is not trimmed, and `set` may keep the pointer */
    unsigned scope;   /* 0 is FOR_PROFILE */
    const char *name;
    const char *help; /* lines of at most 50 columns */
    const char *value;
    int (*set)(struct options *options, const char *value, struct failure *why);
    void (*turn_on)(struct options *options);
    const char *help_in[MODE_COUNT]; /* where it differs */
    const char *instead[MODE_COUNT]; /* a remedy of its own, where it has no meaning */
};

static inline bool spec_applies(const struct option_spec *spec, enum mode mode)
{
    return (spec->scope ? spec->scope : FOR_PROFILE) & 1U << mode;
}

/* Whether that mode can measure the sample type. */
bool specs_has_type(enum mode mode, enum sample_type_id id);

#define MAX_SPECS 64

extern const struct option_spec SPECS[];
extern const size_t SPEC_COUNT;

MUST_CHECK int specs_add_output(struct options *options, const char *value, struct failure *why);
