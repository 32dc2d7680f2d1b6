#include "target/module_store.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "procfs/memory.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "target/module_file.h"
#include "target/module_recovery.h"

/* Only this many of the newest modules are searched for a duplicate. A profiled build can start
 * many thousands of processes, each with modules at new addresses. */
#define RECENT_MODULES 1024

struct stored_file {
    struct elf_file *elf;
    struct stat identity;
};

struct stored_module {
    struct module module; /* must be first: module_is_mapping() casts from it */
    ino_t inode;
};

struct stored_origin {
    struct origin origin;
    struct statx identity;
};

struct module_store {
    const struct debug_search *search;
    VEC(struct stored_file) files;
    VEC(struct stored_module *) modules;
    VEC(struct stored_origin *) origins;
};

struct module_store *module_store_create(const struct debug_search *search)
{
    struct module_store *store = xzalloc(1, sizeof *store);
    store->search = search;
    return store;
}

/* Finds or adds the origin for the thread's root directory. Its open descriptor keeps a container's
 * files readable after the container has exited. */
static const struct origin *origin_of(struct module_store *store, pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/root", tid);
    struct stored_origin new = {.origin.search = store->search};
    statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &new.identity);
    VEC_EACH (known, &store->origins) {
        if ((*known)->identity.stx_ino == new.identity.stx_ino &&
            (*known)->identity.stx_mnt_id == new.identity.stx_mnt_id)
            return &(*known)->origin;
    }
    new.origin.root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC); /* -1 is OUR_ROOT */
    return &(*VEC_PUSH(&store->origins, xcopy(&new, sizeof new)))->origin;
}

void module_store_destroy(struct module_store *store)
{
    if (!store)
        return;
    VEC_EACH (stored, &store->modules) {
        free((*stored)->module.path);
        free(*stored);
    }
    VEC_EACH (file, &store->files)
        elf_file_destroy(file->elf);
    VEC_EACH (stored, &store->origins) {
        if ((*stored)->origin.root != OUR_ROOT)
            close((*stored)->origin.root);
        free(*stored);
    }
    VEC_FREE(&store->origins);
    VEC_FREE(&store->modules);
    VEC_FREE(&store->files);
    free(store);
}

static bool same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static int load_file(struct module_store *store, int fd, struct elf_file **elf, struct failure *why)
{
    struct stored_file file = {0};
    fstat(fd, &file.identity);
    VEC_EACH (known, &store->files) {
        if (same_contents(&known->identity, &file.identity)) {
            close(fd);
            *elf = known->elf;
            return 0;
        }
    }
    int result = elf_file_open(fd, &file.elf, why);
    if (result == 0)
        *elf = VEC_PUSH(&store->files, file)->elf;
    return result;
}

static int load_vdso(pid_t tid, struct range range, struct elf_file **elf, struct failure *why)
{
    void *image = xzalloc(1, range.end - range.start);
    size_t size = memory_read_some(tid, range.start, image, range.end - range.start);
    int result = elf_file_from_memory(image, size, elf, why);
    free(image);
    return result;
}

/* Stores an ELF image that was read from memory, or returns a stored one with the same build id.
 * That saves a copy of the vDSO for each process. */
static struct elf_file *keep_image(struct module_store *store, struct elf_file *elf)
{
    const char *id = elf_file_build_id(elf);
    VEC_EACH (known, &store->files) {
        if (id[0] && known->identity.st_ino == 0 &&
            strcmp(elf_file_build_id(known->elf), id) == 0) {
            elf_file_destroy(elf);
            return known->elf;
        }
    }
    return VEC_PUSH(&store->files, {.elf = elf})->elf;
}

static int find_bias(struct module *module, struct failure *why)
{
    size_t count;
    const struct elf_segment *segment = elf_file_segments(module->elf, &count);
    for (; count > 0; count--, segment++) {
        struct range in_file = {align_down(segment->offset, (uint64_t)getpagesize()),
                                segment->offset + segment->file_size};
        if (segment->executable && range_has(in_file, module->file_offset)) {
            module->bias =
                module->code.start - (segment->address - segment->offset + module->file_offset);
            return 0;
        }
    }
    return fail(why, ENOEXEC, "the mapping is none of its executable segments");
}

static int load(struct module_store *store, pid_t tid, const struct maps *maps,
                const struct mapping *mapping, struct module *module, struct failure *why)
{
    int fd = mapping->inode ? module_open_file(tid, maps, mapping, why) : -1, result;
    if (fd >= 0)
        result = load_file(store, fd, &module->elf, why);
    else if (mapping->inode)
        result = module_recover(tid, maps, mapping, &module->elf, why);
    else
        result = load_vdso(tid, mapping->range, &module->elf, why);
    if (fd < 0 && result == 0)
        module->elf = keep_image(store, module->elf);
    return result < 0 ? result : find_bias(module, why);
}

bool module_is_mapping(const struct module *module, const struct mapping *mapping)
{
    return ((const struct stored_module *)module)->inode == mapping->inode &&
           module->code.start == mapping->range.start && module->code.end == mapping->range.end &&
           module->file_offset == mapping->offset;
}

static const struct module *keep_module(struct module_store *store, struct stored_module stored)
{
    return &(*VEC_PUSH(&store->modules, xcopy(&stored, sizeof stored)))->module;
}

const struct module *module_store_get(struct module_store *store, pid_t tid,
                                      const struct maps *maps, const struct mapping *mapping)
{
    struct module module = {
        .code = mapping->range,
        .file_offset = mapping->offset,
        .is_main = range_has(mapping->range, procfs_auxv(tid, AT_ENTRY)),
        .origin = origin_of(store, tid),
    };
    struct failure why;
    if (load(store, tid, maps, mapping, &module, &why) < 0) {
        log_debug("cannot read %s: %s", mapping->path, why.cause);
        module.elf = NULL;
    }
    module.is_loader = module.elf && module.bias && module.bias == procfs_auxv(tid, AT_BASE);

    /* Reuse an identical module, so that repeated dlopen() and dlclose() do not grow the store. */
    for (size_t i = store->modules.count - min_u64(store->modules.count, RECENT_MODULES);
         i < store->modules.count; i++) {
        const struct module *known = &store->modules.items[i]->module;
        if (module_is_mapping(known, mapping) && known->elf == module.elf)
            return known;
    }
    module.path = xstring(mapping->path);
    return keep_module(store, (struct stored_module){module, mapping->inode});
}

const struct module *module_store_jit(struct module_store *store, pid_t tid)
{
    /* The process names its perf map by the pid that it has in its own namespace. */
    pid_t pid = status_read(tid).namespace_pid;
    struct module jit = {xformat("/tmp/perf-%d.map", pid ? pid : tid), .is_jit = true,
                         .origin = origin_of(store, tid)};
    return keep_module(store, (struct stored_module){jit, 0});
}
