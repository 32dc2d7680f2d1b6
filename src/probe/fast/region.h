/* The gate's memory in one process: creating it, or finding one that an earlier run left. */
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

/* Whether this mapping is the shared part of a fully installed gate. If so, fills in `region`. */
bool region_find(pid_t tid, const struct mapping *mapping, struct region *region);

/* As probe_check_syscalls(). */
MUST_CHECK int region_check_syscalls(const struct probe *probe, struct failure *why);

/* Fails with the cause and the remedy for a process that turns our system calls into SIGSYS. */
int region_refuse_diverted(struct failure *why);

/* Installs a gate with new, zeroed data in a held tracee. An earlier run's gate is reused if no
 * thread is in it. Returns our descriptor for its memfd, or -errno. */
MUST_CHECK int region_install(struct region *region, struct probe *probe, const struct image *image,
                              struct injection *injection, struct failure *why);

/* Maps an island: room for more slots within a jump of the hook. Returns its area number for
 * region_slots(), or -errno. */
MUST_CHECK int region_add_island(struct region *region, struct probe *probe,
                                 const struct hook *hook, struct injection *injection,
                                 struct failure *why);

/* The address of an area of slots, or 0 if it does not exist. Area 0 is in the gate's own mapping,
 * and the others are islands. */
uint64_t region_slots(const struct region *region, size_t area);
#define REGION_AREAS (1 + GATE_ISLANDS)
