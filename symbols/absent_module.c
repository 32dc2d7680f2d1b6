#include "symbols/absent_module.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "symbols/debug_files/debug_file.h"

static bool is_build_id(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return !text[length] && length > 2 && length < sizeof(struct build_id);
}

/* A closed file, of which only the build id is known. */
static struct elf_file *create_stand_in(const char *build_id)
{
    struct elf_file *file = xzalloc(1, sizeof *file);
    file->image.fd = -1;
    memcpy(file->image.build_id.text, build_id, strlen(build_id) + 1);
    pthread_mutex_init(&file->lock, NULL);
    return file;
}

static bool is_debug_file_of(const char *directory, const char *name, const char *build_id)
{
    struct elf_file *file;
    struct failure why;
    char *path = xformat("%s/%s", directory, name);
    int fd = files_open_regular(OUR_ROOT, path);
    free(path);
    if (fd < 0 || elf_file_open(fd, &file, &why) < 0)
        return false;
    bool matches = strcmp(elf_file_build_id(file), build_id) == 0 &&
                   (file->image.has_dwarf || file->image.symtab_size);
    elf_file_destroy(file);
    return matches;
}

/* The name in .gnu_debuglink went with the binary, so every file of the user's directories is
 * tried. Gives the name, which the caller frees, or NULL. */
static char *recover_debug_link(const struct debug_search *search, const char *build_id)
{
    char *found = NULL;
    VEC_EACH (path, &search->directories) {
        DIR *directory = found ? NULL : opendir(*path);
        for (const struct dirent *entry; directory && !found && (entry = readdir(directory));) {
            if (is_debug_file_of(*path, entry->d_name, build_id))
                found = xstring(entry->d_name);
        }
        if (directory)
            closedir(directory);
    }
    return found;
}

/* A debug file keeps the addresses and the sizes of the segments, but not always their offsets. */
static bool could_be_mapped_at(const GElf_Phdr *segment, const struct absent_module *absent,
                               uint64_t *link_address)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), start = align_down(segment->p_vaddr, page);
    uint64_t within = absent->file_offset - align_down(segment->p_offset, page);
    uint64_t size = align_up(segment->p_vaddr + segment->p_memsz, page) - start;
    bool is_whole = size == align_up(absent->code.end, page) - align_down(absent->code.start, page);
    bool has_offset = segment->p_filesz == segment->p_memsz && within < size;
    *link_address = start + (has_offset ? within : absent->code.start % page);
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && (has_offset || is_whole);
}

/* False unless exactly one segment fits: a wrong guess would give wrong names. */
static bool find_link_address(Elf *elf, const struct absent_module *absent, uint64_t *link_address)
{
    size_t fitting = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        uint64_t address;
        if (could_be_mapped_at(&segment, absent, &address)) {
            *link_address = address;
            fitting++;
        }
    }
    return fitting == 1;
}

static int place(const struct absent_module *absent, struct module *module, struct failure *why)
{
    struct debug_file debug = debug_file_find(module, true);
    uint64_t link_address = absent->link_address;
    int result = 0;
    if (!debug.elf)
        result = fail(why, ENOENT, "no debug file was found for its build id %s", absent->build_id);
    else if (!link_address && range_size(absent->code) &&
             !find_link_address(debug.elf, absent, &link_address))
        result = fail(why, ENOEXEC, "no segment of %s fits its mapping", debug.path);
    module->bias = absent->code.start - link_address;
    debug_file_close(&debug);
    return result;
}

int absent_module_open(const struct absent_module *absent, struct origin *origin,
                       struct module *module, struct failure *why)
{
    if (!is_build_id(absent->build_id))
        return fail(why, ENOENT, "it has no build id; link it with -Wl,--build-id");
    *module =
        (struct module){xstring(absent->path), create_stand_in(absent->build_id),
                        .code = absent->code, .file_offset = absent->file_offset, .origin = origin};
    module->elf->image.debug_link = recover_debug_link(origin->search, absent->build_id);
    int result = place(absent, module, why);
    if (result < 0)
        absent_module_close(module);
    return result;
}

void absent_module_close(struct module *module)
{
    elf_file_destroy(module->elf);
    free(module->path);
}
