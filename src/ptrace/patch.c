#include "ptrace/patch.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "procfs/memory.h"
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

int patch_apply(struct patch_log *log, struct tracee *tracee, uint64_t address, const void *bytes,
                size_t size, struct failure *why)
{
    pid_t tid = tracee_thread(tracee, THREAD_HELD)->tid;
    const struct mapping *mapping = maps_find(log->maps, address);
    struct patch patch = {.address = address, .size = size, .inode = mapping ? mapping->inode : 0};
    memcpy(patch.ours, bytes, size);
    int result = memory_read(tid, address, patch.original, size);
    if (result == 0) {
        VEC_PUSH(&log->patches, patch);
        result = memory_poke(tid, address, bytes, size);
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

static bool is_still_ours(const struct patch *patch, pid_t tid)
{
    uint8_t now[PATCH_MAX_BYTES];
    if (memory_read(tid, patch->address, now, patch->size) < 0)
        return false;
    for (size_t i = 0; i < patch->size; i++) {
        if (now[i] != patch->ours[i] && now[i] != patch->original[i])
            return false;
    }
    return memcmp(now, patch->original, patch->size) != 0;
}

int patch_undo(struct patch_log *log, struct tracee *tracee, size_t keep, struct failure *why)
{
    pid_t tid = tracee_thread(tracee, THREAD_HELD)->tid;
    int outcome = 0;
    for (; log->patches.count > keep; log->patches.count--) {
        const struct patch *patch = &log->patches.items[log->patches.count - 1];
        if (!is_still_mapped(patch, log->maps) || !is_still_ours(patch, tid))
            continue;
        int result = memory_poke(tid, patch->address, patch->original, patch->size);
        if (result < 0 && result != -ESRCH)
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
