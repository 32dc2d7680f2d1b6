#include "modules/store.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "cpu.h"
#include "modules/open.h"
#include "trace/memory.h"

struct stored_file {
    struct elf_file *elf;
    struct stat identity;
};

struct stored_module {
    struct module module; /* first, so that a module leads here */
    ino_t inode;
};

struct module_store {
    VEC(struct stored_file) files;
    VEC(struct stored_module *) modules;
};

struct module_store *module_store_create(void)
{
    return xzalloc(1, sizeof(struct module_store));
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

static int load_vdso(struct module_store *store, pid_t tid, struct range range,
                     struct elf_file **elf, struct failure *why)
{
    struct stored_file file = {0};
    void *image = xzalloc(1, range.end - range.start);
    size_t size = memory_read_some(tid, range.start, image, range.end - range.start);
    int result = elf_file_from_memory(image, size, &file.elf, why);
    free(image);
    if (result == 0)
        *elf = VEC_PUSH(&store->files, file)->elf;
    return result;
}

static int find_bias(struct module *module, struct failure *why)
{
    size_t count;
    const struct elf_segment *segment = elf_file_segments(module->elf, &count);
    for (; count > 0; count--, segment++) {
        struct range in_file = {align_down(segment->offset, CPU_PAGE_SIZE),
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
    int result;
    if (mapping->inode == 0) {
        result = load_vdso(store, tid, mapping->range, &module->elf, why);
    } else {
        int fd = module_open_file(tid, maps, mapping, why);
        result = fd < 0 ? fd : load_file(store, fd, &module->elf, why);
    }
    return result < 0 ? result : find_bias(module, why);
}

bool module_is_mapping(const struct module *module, const struct mapping *mapping)
{
    return ((const struct stored_module *)module)->inode == mapping->inode &&
           module->code.start == mapping->range.start && module->code.end == mapping->range.end &&
           module->file_offset == mapping->offset;
}

const struct module *module_store_get(struct module_store *store, pid_t tid,
                                      const struct maps *maps, const struct mapping *mapping)
{
    struct module module = {
        .code = mapping->range,
        .file_offset = mapping->offset,
        .is_main = range_has(mapping->range, procfs_auxv(tid, AT_ENTRY)),
    };
    struct failure why;
    if (load(store, tid, maps, mapping, &module, &why) < 0) {
        log_debug("cannot read %s: %s", mapping->path, why.cause);
        module.elf = NULL;
    }

    /* A library that is loaded again and again takes no more memory. */
    VEC_EACH (known, &store->modules) {
        if (module_is_mapping(&(*known)->module, mapping) && (*known)->module.elf == module.elf)
            return &(*known)->module;
    }
    module.path = xstring(mapping->path);
    struct stored_module stored = {module, mapping->inode};
    return &(*VEC_PUSH(&store->modules, xcopy(&stored, sizeof stored)))->module;
}
