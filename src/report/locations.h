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

uint32_t locations_of_frame(struct locations *locations, struct frame frame);

/* The made-up root of every stack that was cut short. */
uint32_t locations_of_truncation(struct locations *locations);

/* The made-up frame for what has no stack. */
uint32_t locations_of_loss(struct locations *locations);
