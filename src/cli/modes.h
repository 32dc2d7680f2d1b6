/* The words that start a command line, and what errors say of each. */
#pragma once

#include "cli/options.h"

struct mode_spec {
    const char *word;     /* NULL for MODE_PROFILE */
    const char *subject;  /* what follows the word in its shortest use */
    const char *see_help; /* a sentence */
    const char *instead;  /* the remedy for an option that has no meaning in it */
};

extern const struct mode_spec MODES[MODE_COUNT];

/* MODE_PROFILE if the word is no other mode's. */
enum mode mode_of_word(const char *word);
