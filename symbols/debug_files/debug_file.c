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
#define MAX_CHECKSUMMED_BYTES (UINT64_C(2) << 30)
#define MAX_UNPACKED_BYTES (UINT64_C(128) << 20)

struct lookup {
    const struct module *module;
    struct build_id id;
    GElf_Word checksum; /* the CRC in .gnu_debuglink; used if there is no build id */
    struct debug_file found;
    char *stale; /* the path of a debug file of another build */
};

static bool is_wanted(const struct lookup *lookup, Elf *elf)
{
    if (gelf_getclass(elf) != ELFCLASS64)
        return false;
    if (lookup->id.text[0]) {
        const void *id = NULL;
        ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
        return size > 0 && strcmp(build_id_of(id, (size_t)size).text, lookup->id.text) == 0;
    }
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && size <= MAX_CHECKSUMMED_BYTES &&
           crc32_z(0, (const Bytef *)bytes, size) == lookup->checksum;
}

/* Whether a candidate has debug information or symbols. This rejects the stripped module itself,
 * whose build id matches too. */
static bool has_debug_sections(Elf *elf)
{
    return section_exists(elf, ".debug_info") || section_exists(elf, ".symtab") ||
           section_exists(elf, ".debug_str");
}

/* `origin` is NULL for our own root. */
static void try_path(struct lookup *lookup, struct origin *origin, const char *path)
{
    if (lookup->found.elf)
        return;
    int fd = origin ? origin_open_file(origin, path) : files_open_regular(OUR_ROOT, path);
    if (fd < 0)
        return;
    struct debug_file file = {.fd = fd, .stamp = file_stamp_take(fd), .path = xstring(path)};
    file.elf = elf_map(fd);
    if (file.elf && has_debug_sections(file.elf) && is_wanted(lookup, file.elf)) {
        lookup->found = file;
        return;
    }
    if (file.elf && has_debug_sections(file.elf) && !lookup->stale)
        lookup->stale = xstring(path);
    debug_file_close(&file);
}

/* Tries a path under the target's root directory, and then under ours. A path that the user gave is
 * tried only under ours. */
static PRINTF_LIKE(3, 4) void try(struct lookup *lookup, bool from_user, const char *format, ...)
{
    char path[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    if (!from_user && !lookup->module->origin->is_ours)
        try_path(lookup, lookup->module->origin, path);
    try_path(lookup, NULL, path);
}

static int directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

static void try_under(struct lookup *lookup, bool from_user, const char *top, const char *name)
{
    const char *id = lookup->id.text, *path = lookup->module->path;
    if (id[0])
        try(lookup, from_user, "%s/.build-id/%.2s/%s.debug", top, id, id + 2);
    try(lookup, from_user, "%s%.*s/%s", top, directory_length(path), path, name);
    if (!from_user)
        return;
    try(lookup, true, "%s/%s", top, name);
    try(lookup, true, "%s/%s.debug", top, basename(path));
    try(lookup, true, "%s/%s", top, basename(path));
}

static void try_directories(struct lookup *lookup, const char *name, bool may_fetch)
{
    const struct debug_search *search = lookup->module->origin->search;
    VEC_EACH (directory, &search->directories)
        try_under(lookup, true, *directory, name);
    try_under(lookup, false, SYSTEM_DIRECTORY, name);
    if (lookup->found.elf || !may_fetch || !search->debuginfod || !lookup->id.text[0])
        return;
    char *fetched = debuginfod_fetch(lookup->id.text);
    if (fetched)
        try_path(lookup, NULL, fetched);
    free(fetched);
}

bool debug_file_download(const struct module *module)
{
    const char *id = elf_file_build_id(module->elf);
    char *path = id[0] ? debuginfod_fetch(id) : NULL;
    bool found = path != NULL;
    free(path);
    return found;
}

struct debug_file debug_file_find(const struct module *module, bool may_fetch)
{
    const struct elf_image *image = &module->elf->image;
    struct lookup lookup = {module, .id = image->build_id, .checksum = image->debug_checksum};
    const char *link = image->debug_link;
    if (!module->origin || (!link && !lookup.id.text[0]))
        return lookup.found;
    if (link) {
        try(&lookup, false, "%.*s/%s", directory_length(module->path), module->path, link);
        try(&lookup, false, "%.*s/.debug/%s", directory_length(module->path), module->path, link);
    }
    try_directories(&lookup, link ? link : basename(module->path), may_fetch);
    if (lookup.stale && !lookup.found.elf &&
        !atomic_exchange(&module->elf->has_warned_of_debug_file, true))
        log_warning("%s is not used, because it is of another build of %s", lookup.stale,
                    module->path);
    free(lookup.stale);
    return lookup.found;
}

struct debug_file debug_file_find_shared(const struct module *module, const char *owner,
                                         const char *path, const void *id, size_t id_size,
                                         bool may_fetch)
{
    struct lookup lookup = {module, .id = build_id_of(id, id_size)};
    if (!module->origin || !lookup.id.text[0])
        return lookup.found;
    if (path[0] == '/')
        try(&lookup, false, "%s", path);
    else
        try(&lookup, false, "%.*s/%s", directory_length(owner), owner, path);
    /* The debug package may have been unpacked outside /usr/lib/debug, so try the same relative
     * path under each search directory. */
    bool in_system = strncmp(path, SYSTEM_DIRECTORY "/", sizeof SYSTEM_DIRECTORY) == 0;
    try_directories(&lookup, in_system ? path + sizeof SYSTEM_DIRECTORY : basename(path),
                    may_fetch);
    free(lookup.stale);
    return lookup.found;
}

struct debug_file debug_file_unpack(Elf *elf)
{
    struct section packed = section_read(elf, ".gnu_debugdata");
    if (!packed.bytes)
        return (struct debug_file){0};
    /* The buffer is large, but only the pages that are written take memory. */
    struct debug_file file = {.fd = -1,
                              .bytes = xreallocarray(NULL, MAX_UNPACKED_BYTES, 1),
                              .path = xstring("MiniDebugInfo")};
    uint64_t memory_limit = MAX_UNPACKED_BYTES;
    size_t taken = 0, size = 0;
    if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &taken, packed.size,
                                  file.bytes, &size, MAX_UNPACKED_BYTES) == LZMA_OK)
        file.elf = elf_memory(file.bytes, size);
    if (!file.elf || gelf_getclass(file.elf) != ELFCLASS64)
        debug_file_close(&file);
    return file;
}

bool debug_file_is_intact(const struct debug_file *file)
{
    return !file->elf || file->fd < 0 || file_stamp_holds(&file->stamp, file->fd);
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
