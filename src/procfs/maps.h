/* A process's memory mappings, from /proc/PID/maps. */
#pragma once

#include <sys/types.h>

#include "base/range_list.h"

struct mapping {
    struct range range;
    uint64_t offset;
    dev_t device;
    ino_t inode;
    bool readable, writable, executable, shared;
    bool deleted;
    const char *path; /* without " (deleted)"; "" if anonymous */
};

/* The mappings in order of address. All zeros is an empty list. */
struct maps {
    VEC(struct mapping) mappings;
    char *text;
};

/* Replaces the list. Give a live thread: a main thread that has exited has no mappings. */
MUST_CHECK int maps_read(pid_t tid, struct maps *maps);
const struct mapping *maps_find(const struct maps *maps, uint64_t address);

/* The nearest mapping at or before this one that holds the start of the same file. */
const struct mapping *maps_head_of(const struct maps *maps, const struct mapping *mapping);

/* All the addresses that are mapped. The caller frees them. */
range_list maps_ranges(const struct maps *maps);

void maps_release(struct maps *maps);

/* Appends a mapping, in place of any at or above its start. `path` is as the kernel gives it, and
 * must lie in the list's `text`. */
void maps_add(struct maps *maps, struct mapping mapping, char *path);

/* Replaces the list with the lines of a maps file, and takes `text` over. */
void maps_parse(char *text, struct maps *maps);
