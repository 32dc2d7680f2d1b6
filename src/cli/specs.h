/* The options: their names, their help, and what each does with its value. */
#pragma once

#include "cli/options.h"

#define DEFAULT_OUTPUT "cmemprof.%n.%p.pb.gz"
#define SEE_HELP "See cmemprof-attach --help."
#define ONE_PROCESS "Give one pid. --follow-forks adds its children."

/* An option has either `value` and `set`, or `turn_on`. */
struct option_spec {
    char letter;      /* or 0 */
    bool is_verbatim; /* the value is not trimmed, and `set` may keep the pointer */
    const char *name;
    const char *help; /* lines of at most 50 columns */
    const char *value;
    int (*set)(struct options *options, const char *value, struct failure *why);
    void (*turn_on)(struct options *options);
};

#define MAX_SPECS 64

extern const struct option_spec SPECS[];
extern const size_t SPEC_COUNT;

MUST_CHECK int specs_add_output(struct options *options, const char *value, struct failure *why);
