#include "ptrace/patch.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "ptrace/internal.h"
#include "ptrace/poke.h"

/* A patch shorter than this, such as a trap, may match unrelated code by chance. It is recognized
 * by the aligned block around it, in which a few bytes may differ: they may be other patches. */
#define DISTINCTIVE_BYTES 4
#define BLOCK_BYTES 32
#define MAX_DIFFERING_BYTES 6

struct patch {
    uint64_t address;
    size_t size;
    ino_t inode; /* of the mapping */
    uint8_t original[PATCH_MAX_BYTES], ours[PATCH_MAX_BYTES];
    uint8_t block[BLOCK_BYTES]; /* as it was before the patch; only for a short one */
};

struct patch_log {
    const struct maps *maps;
    VEC(struct patch) patches;
};

struct patch_log *patch_log_create(const struct maps *maps)
{
    return xcopy(&(struct patch_log){.maps = maps}, sizeof(struct patch_log));
}

struct patch_log *patch_log_copy(const struct patch_log *log, const struct maps *maps)
{
    struct patch_log *copy = patch_log_create(maps);
    VEC_EACH (patch, &log->patches)
        VEC_PUSH(&copy->patches, *patch);
    return copy;
}

void patch_log_destroy(struct patch_log *log)
{
    VEC_FREE(&log->patches);
    free(log);
}

size_t patch_log_count(const struct patch_log *log)
{
    return log->patches.count;
}

struct range patch_log_range(const struct patch_log *log, size_t index)
{
    const struct patch *patch = &log->patches.items[index];
    return (struct range){patch->address, patch->address + patch->size};
}

void patch_log_truncate(struct patch_log *log, size_t keep)
{
    log->patches.count = keep;
}

static int fail_to_write(struct failure *why, int result, uint64_t address)
{
    return fail(why, -result, "cannot write to its code at %#" PRIx64 ": %s", address,
                strerror(-result));
}

static int read_code(const struct patch_log *log, const struct tracee *tracee, uint64_t address,
                     void *bytes, size_t size)
{
    pid_t tid = tracee_live_tid(tracee);
    int result = tid ? memory_handle_read(&tracee->memory, tid, address, bytes, size) : -ESRCH;
    /* Without the open file, code that is execute-only cannot be read. That must not pass for
     * unmapped code. */
    if (result == -EFAULT && maps_find(log->maps, address))
        result = memory_handle_read_forced(&tracee->memory, address, bytes, size);
    return result;
}

int patch_apply(struct patch_log *log, struct tracee *tracee, uint64_t address, const void *bytes,
                size_t size, struct failure *why)
{
    if (size > PATCH_MAX_BYTES)
        return fail_to_write(why, -E2BIG, address);
    const struct mapping *mapping = maps_find(log->maps, address);
    struct patch patch = {.address = address, .size = size, .inode = mapping ? mapping->inode : 0};
    memcpy(patch.ours, bytes, size);
    int result = read_code(log, tracee, address, patch.original, size);
    if (result == 0 && size < DISTINCTIVE_BYTES)
        result = read_code(log, tracee, align_down(address, BLOCK_BYTES), patch.block, BLOCK_BYTES);
    if (result == 0) {
        VEC_PUSH(&log->patches, patch);
        result = tracee_poke(tracee, address, bytes, size);
    }
    return result < 0 ? fail_to_write(why, result, address) : 0;
}

/* Code that we may no longer read counts as a copy, so that a trap in it is not forgotten. */
static bool was_copied(const struct patch_log *log, const struct patch *patch,
                       const struct tracee *tracee)
{
    uint8_t now[PATCH_MAX_BYTES];
    int result = read_code(log, tracee, patch->address, now, patch->size);
    if (result < 0 || memcmp(now, patch->ours, patch->size) != 0)
        return result == -EPERM;
    if (patch->size >= DISTINCTIVE_BYTES)
        return true;
    if (read_code(log, tracee, align_down(patch->address, BLOCK_BYTES), now, BLOCK_BYTES) < 0)
        return false;
    size_t differing = 0;
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        differing += now[i] != patch->block[i];
    return differing <= MAX_DIFFERING_BYTES;
}

/* To get huge pages, some programs put a copy of their code, our patches included, in its place.
 * The copy may be in any kind of mapping. */
static bool is_still_mapped(const struct patch_log *log, const struct patch *patch,
                            const struct tracee *tracee)
{
    if (!log->maps->mappings.count)
        return true; /* mappings unknown: rely on is_still_ours() */
    const struct mapping *mapping = maps_find(log->maps, patch->address);
    return mapping &&
           ((mapping->inode == patch->inode && !mapping->shared) || was_copied(log, patch, tracee));
}

static bool is_still_ours(const struct patch *patch, const uint8_t *now)
{
    for (size_t i = 0; i < patch->size; i++) {
        if (now[i] != patch->ours[i] && now[i] != patch->original[i])
            return false;
    }
    return memcmp(now, patch->original, patch->size) != 0;
}

/* Only two failures show that the patch is gone: its process has ended, or its page is unmapped. */
static int undo_one(const struct patch_log *log, const struct patch *patch,
                    const struct tracee *tracee, struct failure *why)
{
    uint8_t now[PATCH_MAX_BYTES];
    int result = read_code(log, tracee, patch->address, now, patch->size);
    if (result == -EFAULT || (result == 0 && !is_still_ours(patch, now)))
        return 0;
    /* Processes that we do not hold may be running shared code. */
    const struct mapping *mapping = maps_find(log->maps, patch->address);
    if (result == 0 && mapping && mapping->shared)
        return fail(why, EROFS, "it has moved its code to shared memory");
    if (result == 0)
        result = tracee_poke(tracee, patch->address, patch->original, patch->size);
    return result == 0 || result == -ESRCH ? 0 : fail_to_write(why, result, patch->address);
}

int patch_undo(struct patch_log *log, struct tracee *tracee, size_t keep, struct failure *why)
{
    int outcome = 0;
    for (size_t i = log->patches.count; i-- > keep;) {
        const struct patch *patch = &log->patches.items[i];
        int result = is_still_mapped(log, patch, tracee) ? undo_one(log, patch, tracee, why) : 0;
        if (result < 0)
            outcome = result;
        /* A trap that stays needs its detour, which is an older patch. */
        if (result < 0 && tracee->tracer->settings.has_traps)
            break;
    }
    return outcome;
}

void patch_forget(struct patch_log *log, const struct tracee *tracee, struct range changed)
{
    size_t kept = 0;
    VEC_EACH (patch, &log->patches) {
        if (!range_has(changed, patch->address) || is_still_mapped(log, patch, tracee))
            log->patches.items[kept++] = *patch;
    }
    log->patches.count = kept;
}

bool patch_exists(const struct patch_log *log, uint64_t address)
{
    VEC_EACH (patch, &log->patches) {
        if (patch->address == address)
            return true;
    }
    return false;
}
