/* Changes to a process's code, and how to take them back. All zeros is an empty log. */
#pragma once

#include "ptrace/tracer.h"

#define PATCH_MAX_BYTES 192

struct patch {
    uint64_t address;
    size_t size;
    ino_t inode; /* of the mapping */
    uint8_t original[PATCH_MAX_BYTES], ours[PATCH_MAX_BYTES];
};

struct patch_log {
    VEC(struct patch) patches;
};

/* Overwrites code in a held tracee. The old bytes are recorded first, so undoing is correct even
 * if the write was partial. */
MUST_CHECK int patch_apply(struct patch_log *log, struct tracee *tracee, uint64_t address,
                           const void *bytes, size_t size, struct failure *why);

/* Takes back the newest patches until `keep` are left. Code that has been unmapped, or that
 * someone else has changed since, is left alone. */
MUST_CHECK int patch_undo(struct patch_log *log, struct tracee *tracee, size_t keep,
                          struct failure *why);

/* Drops the patches in a range that has changed, unless their code is still there. */
void patch_forget(struct patch_log *log, struct range changed, const struct maps *maps);

bool patch_exists(const struct patch_log *log, uint64_t address);

/* For a forked child, which has the same patches. */
struct patch_log patch_copy_log(const struct patch_log *log);
