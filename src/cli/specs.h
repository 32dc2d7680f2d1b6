/* The options: their names, their help, and what each does with its value. */
#pragma once

#include "cli/options.h"

#define DEFAULT_OUTPUT "cmemprof.%n.%p.pb.gz"
#define SEE_HELP "See cmemprof-attach --help."
#define SEE_INSPECT_HELP "See cmemprof-attach inspect --help."
#define ONE_PROCESS "Give one pid. --follow-forks adds its children."

enum option_scope {
    FOR_PROFILE,
    FOR_INSPECT,
    FOR_BOTH,
};

/* An option has either `value` and `set`, or `turn_on`. */
struct option_spec {
    char letter;      /* or 0 */
    bool is_verbatim; /* the value is not trimmed, and `set` may keep the pointer */
    enum option_scope scope;
    const char *name;
    const char *help; /* lines of at most 50 columns */
    const char *value;
    int (*set)(struct options *options, const char *value, struct failure *why);
    void (*turn_on)(struct options *options);
    const char *inspect_help; /* if it differs */
    const char *instead;      /* the remedy, where it has no meaning; or NULL */
};

static inline bool spec_applies(const struct option_spec *spec, enum mode mode)
{
    return spec->scope != (mode == MODE_INSPECT ? FOR_PROFILE : FOR_INSPECT);
}

static inline const char *specs_see_help(enum mode mode)
{
    return mode == MODE_INSPECT ? SEE_INSPECT_HELP : SEE_HELP;
}

/* Whether that mode can measure the sample type. */
bool specs_has_type(enum mode mode, enum sample_type_id id);

#define MAX_SPECS 64

extern const struct option_spec SPECS[];
extern const size_t SPEC_COUNT;

MUST_CHECK int specs_add_output(struct options *options, const char *value, struct failure *why);
