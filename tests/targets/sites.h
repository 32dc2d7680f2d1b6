/* Call sites that each allocate SIZE bytes in another way. SITES(SITE) lists them, as
 * SITE(NAME, ALLOCATE, RELEASE); RELEASE frees `block`.
 *
 * serve_sites() says their names. For a line "ROUNDS", each site then allocates ROUNDS blocks, and
 * keeps every tenth. */
#ifndef TESTS_TARGETS_SITES_H
#define TESTS_TARGETS_SITES_H

#include <stdlib.h>

#include "target.h"

#define SIZE 256

#define DEFINE_SITE(name, allocate, release)                                                       \
    NOINLINE void site_##name(unsigned long rounds)                                                \
    {                                                                                              \
        for (unsigned long round = 0; round < rounds; round++) {                                   \
            void *block = NULL;                                                                    \
            block = keep(allocate);                                                                \
            CHECK(block);                                                                          \
            if (round % 10)                                                                        \
                release;                                                                           \
        }                                                                                          \
    }
#define CALL_SITE(name, allocate, release) site_##name(rounds);
#define NAME_SITE(name, allocate, release) " site_" #name

#define DEFINE_SITES(SITES)                                                                        \
    SITES(DEFINE_SITE)                                                                             \
    static void serve_sites(void)                                                                  \
    {                                                                                              \
        char line[32];                                                                             \
        for (say(SITES(NAME_SITE)); read_line(line, sizeof line); say("done")) {                   \
            unsigned long rounds = strtoul(line, NULL, 10);                                        \
            SITES(CALL_SITE)                                                                       \
        }                                                                                          \
    }

#endif
