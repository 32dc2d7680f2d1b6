/* A log of the patches that we make to a process's code, so that they can be undone. */
#pragma once

#include "base/failure.h"
#include "procfs/maps.h"
#include "ptrace/tracer.h"

#define PATCH_MAX_BYTES 192

struct patch_log;

/* `maps` must outlive the log. Its owner keeps it up to date, or else empty, whenever the log is
 * used: the log compares it with the mappings that the patches were made in. */
struct patch_log *patch_log_create(const struct maps *maps);

/* For a forked child, which has the same patches, in mappings of its own. */
struct patch_log *patch_log_copy(const struct patch_log *log, const struct maps *maps);

void patch_log_destroy(struct patch_log *log);

size_t patch_log_count(const struct patch_log *log);

/* The addresses that a patch covers. The oldest has index 0. */
struct range patch_log_range(const struct patch_log *log, size_t index);

/* Forgets the newest patches until `keep` are left, whether they were undone or not. */
void patch_log_truncate(struct patch_log *log, size_t keep);

/* Overwrites code in a held tracee. The old bytes are recorded first, so undoing is correct even
 * if the write was partial. `size` is at most PATCH_MAX_BYTES. */
MUST_CHECK int patch_apply(struct patch_log *log, struct tracee *tracee, uint64_t address,
                           const void *bytes, size_t size, struct failure *why);

/* Undoes the newest patches, all but the oldest `keep`. Code that has been unmapped, or that
 * someone else has changed since, is left alone, so undoing again does no harm. The patches stay in
 * the log, for a child whose fork is reported late. Fails if a patch stays, as it does in code
 * that was moved to shared memory. */
MUST_CHECK int patch_undo(struct patch_log *log, struct tracee *tracee, size_t keep,
                          struct failure *why);

/* The mappings in `changed` were unmapped or replaced. Drops the patches there from the log, except
 * those whose code is still mapped. */
void patch_forget(struct patch_log *log, const struct tracee *tracee, struct range changed);

bool patch_exists(const struct patch_log *log, uint64_t address);
