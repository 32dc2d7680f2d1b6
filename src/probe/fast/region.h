/* The gate's memory in one process: making it, and finding it again. */
#pragma once

#include "gate/layout.h"
#include "probe/fast/image.h"
#include "probe/internal.h"
#include "ptrace/inject.h"

#define REGION_PATH "/memfd:" GATE_NAME

/* All zeros is none. */
struct region {
    uint64_t start;
    uint64_t shared_size; /* of the mapping; the file may be shorter */
    struct gate_directory directory;
};

/* Whether this mapping is the shared part of a finished gate. */
bool region_find(pid_t tid, const struct mapping *mapping, struct region *region);

MUST_CHECK int region_check_seccomp(const struct probe *probe, struct failure *why);

/* Gives a held tracee a gate with new, zeroed data, reusing an old one if no thread is in that.
 * Returns our descriptor for the data, or -errno. */
MUST_CHECK int region_install(struct region *region, struct probe *probe, const struct image *image,
                              struct injection *injection, struct failure *why);

/* Maps room for more slots within a jump of `code`. Returns the island's number, or -errno. */
MUST_CHECK int region_add_island(struct region *region, struct probe *probe, struct range code,
                                 struct injection *injection, struct failure *why);

/* The start of the region's own slots (0) or of an island's (1 and up); 0 if there is none. */
uint64_t region_slots(const struct region *region, size_t area);
#define REGION_AREAS (1 + GATE_ISLANDS)
