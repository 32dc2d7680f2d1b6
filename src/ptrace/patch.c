#include "ptrace/patch.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "ptrace/internal.h"
#include "ptrace/poke.h"

struct patch {
    uint64_t address;
    size_t size;
    ino_t inode; /* of the mapping */
    uint8_t original[PATCH_MAX_BYTES], ours[PATCH_MAX_BYTES];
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

static int read_code(const struct tracee *tracee, uint64_t address, void *bytes, size_t size)
{
    pid_t tid = tracee_live_tid(tracee);
    return tid ? memory_handle_read(&tracee->memory, tid, address, bytes, size) : -ESRCH;
}

int patch_apply(struct patch_log *log, struct tracee *tracee, uint64_t address, const void *bytes,
                size_t size, struct failure *why)
{
    if (size > PATCH_MAX_BYTES)
        return fail_to_write(why, -E2BIG, address);
    const struct mapping *mapping = maps_find(log->maps, address);
    struct patch patch = {.address = address, .size = size, .inode = mapping ? mapping->inode : 0};
    memcpy(patch.ours, bytes, size);
    int result = read_code(tracee, address, patch.original, size);
    if (result == 0) {
        VEC_PUSH(&log->patches, patch);
        result = tracee_poke(tracee, address, bytes, size);
    }
    return result < 0 ? fail_to_write(why, result, address) : 0;
}

static bool is_still_mapped(const struct patch *patch, const struct maps *maps)
{
    if (!maps->mappings.count)
        return true; /* mappings unknown: rely on is_still_ours() */
    /* Some programs move their code, our patches included, to anonymous huge pages. */
    const struct mapping *mapping = maps_find(maps, patch->address);
    return mapping && !mapping->shared &&
           (mapping->inode == patch->inode || (mapping->inode == 0 && mapping->executable));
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
static int undo_one(const struct patch *patch, const struct maps *maps, const struct tracee *tracee)
{
    uint8_t now[PATCH_MAX_BYTES];
    int result = read_code(tracee, patch->address, now, patch->size);
    /* Code that the process has made execute-only is still mapped. */
    if (result == -EFAULT && maps_find(maps, patch->address))
        result = memory_handle_read_forced(&tracee->memory, patch->address, now, patch->size);
    if (result == 0 && is_still_ours(patch, now))
        result = tracee_poke(tracee, patch->address, patch->original, patch->size);
    else if (result == -EFAULT)
        result = 0;
    return result == -ESRCH ? 0 : result;
}

int patch_undo(struct patch_log *log, struct tracee *tracee, size_t keep, struct failure *why)
{
    int outcome = 0;
    for (size_t i = log->patches.count; i-- > keep;) {
        const struct patch *patch = &log->patches.items[i];
        int result = is_still_mapped(patch, log->maps) ? undo_one(patch, log->maps, tracee) : 0;
        if (result < 0)
            outcome = fail_to_write(why, result, patch->address);
    }
    return outcome;
}

void patch_forget(struct patch_log *log, struct range changed)
{
    size_t kept = 0;
    VEC_EACH (patch, &log->patches) {
        if (!range_has(changed, patch->address) || is_still_mapped(patch, log->maps))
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
