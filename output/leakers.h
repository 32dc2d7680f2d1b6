/* Which of a profile's processes leaked, apart from what is suppressed. */
#pragma once

#include "output/incidents.h"

struct leakers {
    process_list proven;    /* those that leaked the most first; a group ranks as its highest */
    process_list undecided; /* nothing was found in them, but the check was incomplete */
    double bytes;
};

/* The run must have checked for leaks. */
struct leakers leakers_find(const struct profile *profile);
void leakers_release(struct leakers *leakers);

/* How many processes the list stands for, past its first `skipped` entries. */
size_t leakers_count(const process_list *list, size_t skipped);
