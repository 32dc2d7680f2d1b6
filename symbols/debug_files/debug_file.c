#include "symbols/debug_files/debug_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <lzma.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/log.h"
#include "symbols/debug_files/debuginfod.h"
#include "symbols/elf/sections.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"
#define MOST_SUMMED_BYTES (UINT64_C(2) << 30)
#define MOST_UNPACKED_BYTES (UINT64_C(128) << 20)

struct hunt {
    const struct module *module;
    struct build_id id;
    GElf_Word checksum; /* used if there is no id */
    struct debug_file found;
    char *stale; /* the path of a debug file of another build */
};

static bool is_wanted(const struct hunt *hunt, Elf *elf)
{
    if (gelf_getclass(elf) != ELFCLASS64)
        return false;
    if (hunt->id.text[0]) {
        const void *id = NULL;
        ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
        return size > 0 && strcmp(build_id_of(id, (size_t)size).text, hunt->id.text) == 0;
    }
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && size <= MOST_SUMMED_BYTES &&
           crc32_z(0, (const Bytef *)bytes, size) == hunt->checksum;
}

/* The module itself, which has the same id, has nothing to add. */
static bool has_more(Elf *elf)
{
    return section_exists(elf, ".debug_info") || section_exists(elf, ".symtab") ||
           section_exists(elf, ".debug_str");
}

static void try_path(struct hunt *hunt, int root, const char *path)
{
    int fd = hunt->found.elf ? -1 : files_open_regular(root, path);
    if (fd < 0)
        return;
    struct debug_file file = {elf_begin(fd, ELF_C_READ_MMAP, NULL), fd, NULL, xstring(path)};
    if (file.elf && has_more(file.elf) && is_wanted(hunt, file.elf)) {
        hunt->found = file;
        return;
    }
    if (file.elf && has_more(file.elf) && !hunt->stale)
        hunt->stale = xstring(path);
    debug_file_close(&file);
}

/* Tries the path in our root, and first in the process's unless the user gave it. */
static PRINTF_LIKE(3, 4) void try(struct hunt *hunt, bool from_user, const char *format, ...)
{
    char path[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    if (!from_user && hunt->module->origin->root != OUR_ROOT)
        try_path(hunt, hunt->module->origin->root, path);
    try_path(hunt, OUR_ROOT, path);
}

static int directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

static void try_under(struct hunt *hunt, bool from_user, const char *top, const char *name)
{
    const char *id = hunt->id.text, *path = hunt->module->path;
    if (id[0])
        try(hunt, from_user, "%s/.build-id/%.2s/%s.debug", top, id, id + 2);
    try(hunt, from_user, "%s%.*s/%s", top, directory_length(path), path, name);
    if (!from_user)
        return;
    try(hunt, true, "%s/%s", top, name);
    try(hunt, true, "%s/%s.debug", top, basename(path));
    try(hunt, true, "%s/%s", top, basename(path));
}

static void try_directories(struct hunt *hunt, const char *name, bool may_fetch)
{
    const struct debug_search *search = hunt->module->origin->search;
    VEC_EACH (directory, &search->directories)
        try_under(hunt, true, *directory, name);
    try_under(hunt, false, SYSTEM_DIRECTORY, name);
    if (hunt->found.elf || !may_fetch || !search->debuginfod || !hunt->id.text[0])
        return;
    char *fetched = debuginfod_fetch(hunt->id.text);
    if (fetched)
        try_path(hunt, OUR_ROOT, fetched);
    free(fetched);
}

struct debug_file debug_file_find(const struct module *module, Elf *elf, bool may_fetch)
{
    struct hunt hunt = {module, .id = module->elf->image.build_id};
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &hunt.checksum) : NULL;
    if (!module->origin || (!link && !hunt.id.text[0]))
        return hunt.found;
    if (link) {
        try(&hunt, false, "%.*s/%s", directory_length(module->path), module->path, link);
        try(&hunt, false, "%.*s/.debug/%s", directory_length(module->path), module->path, link);
    }
    try_directories(&hunt, link ? link : basename(module->path), may_fetch);
    if (hunt.stale && !hunt.found.elf)
        log_warning("%s is not used, because it is of another build of %s", hunt.stale,
                    module->path);
    free(hunt.stale);
    return hunt.found;
}

struct debug_file debug_file_find_shared(const struct module *module, const char *owner,
                                         const char *path, const void *id, size_t id_size)
{
    struct hunt hunt = {module, .id = build_id_of(id, id_size)};
    if (!module->origin || !hunt.id.text[0])
        return hunt.found;
    if (path[0] == '/')
        try(&hunt, false, "%s", path);
    else
        try(&hunt, false, "%.*s/%s", directory_length(owner), owner, path);
    /* A debug package that was unpacked somewhere else. */
    bool in_system = strncmp(path, SYSTEM_DIRECTORY "/", sizeof SYSTEM_DIRECTORY) == 0;
    try_directories(&hunt, in_system ? path + sizeof SYSTEM_DIRECTORY : basename(path), true);
    free(hunt.stale);
    return hunt.found;
}

struct debug_file debug_file_unpack(Elf *elf)
{
    struct section packed = section_read(elf, ".gnu_debugdata");
    if (!packed.bytes)
        return (struct debug_file){0};
    /* Only the pages that are written take memory. */
    struct debug_file file = {.fd = -1,
                              .bytes = xreallocarray(NULL, MOST_UNPACKED_BYTES, 1),
                              .path = xstring("MiniDebugInfo")};
    uint64_t memory_limit = MOST_UNPACKED_BYTES;
    size_t taken = 0, size = 0;
    if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &taken, packed.size,
                                  file.bytes, &size, MOST_UNPACKED_BYTES) == LZMA_OK)
        file.elf = elf_memory(file.bytes, size);
    if (!file.elf || gelf_getclass(file.elf) != ELFCLASS64)
        debug_file_close(&file);
    return file;
}

void debug_file_close(struct debug_file *file)
{
    elf_end(file->elf);
    if (file->path && file->fd >= 0)
        close(file->fd);
    free(file->bytes);
    free(file->path);
    *file = (struct debug_file){0};
}
