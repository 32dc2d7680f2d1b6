/* Turns frames into a profile's locations, functions and mappings. Each is named once. */
#pragma once

#include "heap/event.h"
#include "output/profile.h"
#include "symbols/namer.h"

struct locations;

/* The profile must have no locations yet. `executable` may be NULL. */
struct locations *locations_create(struct profile *profile, struct namer *namer,
                                   const struct module *executable);

/* This also has the namer close its files. */
void locations_destroy(struct locations *locations);

/* Converts a stack to location ids, adding any new locations. A truncated stack ends in
 * [truncated], and an empty one is [lost]. */
struct profile_stack locations_add_stack(struct locations *locations, struct stack_trace trace);

/* The id of a synthetic location with that name, such as a root or a kind of block. */
uint32_t locations_add_name(struct locations *locations, const char *name);

/* A stack whose only frame is the synthetic location with that name. */
struct profile_stack locations_add_named(struct locations *locations, const char *name);

/* An address of the process as the profile shows it. */
uint64_t locations_shown_address(const struct locations *locations, const struct module *module,
                                 uint64_t address);

bool locations_is_synthetic(uint64_t address);

/* Gives a location that has no lines these, and adds their functions to the profile. */
void locations_set_lines(struct profile *profile, struct profile_location *location,
                         const struct source_line *lines, size_t count);

/* Makes a location that has no lines the synthetic one at that address, such as FRAME_LOST. */
void locations_set_synthetic(struct profile *profile, struct profile_location *location,
                             uint64_t address);

/* Makes a location that has no lines the synthetic one with that name. */
void locations_set_name(struct profile *profile, struct profile_location *location,
                        const char *name);
