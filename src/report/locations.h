/* Turns frames into a profile's locations, functions and mappings. Each is named once. */
#pragma once

#include "heap/event.h"
#include "output/profile.h"
#include "symbols/namer.h"

struct locations {
    struct profile *profile;
    struct namer *namer;
    const struct module *executable;
    struct intern frames;  /* a frame's number is the index of its location */
    struct intern modules; /* a module's number is the index of its mapping */
};

/* The profile must have no locations yet. `executable` may be NULL. */
struct locations locations_start(struct profile *profile, struct namer *namer,
                                 const struct module *executable);
void locations_release(struct locations *locations);

/* A sample with this stack and no values. One that was cut short ends in [truncated], and an empty
 * one is [lost]. */
struct profile_sample locations_of_stack(struct locations *locations, const struct frame *frames,
                                         size_t depth, bool truncated);

/* An address of the process as the profile shows it. */
uint64_t locations_shown(const struct locations *locations, const struct module *module,
                         uint64_t address);

bool locations_is_made_up(uint64_t address);
