#include "target/core/core_modules.h"

#include <errno.h>

#include "base/files.h"
#include "target/address_space.h"
#include "target/core/core_file.h"

/* A file's start has its program headers and, by convention, its build id. */
#define HEAD_BYTES 1024

#define LARGEST_VDSO (1 << 20)

static int open_file(struct reader *core, const struct mapping *head, const char *path,
                     struct elf_file **elf, struct failure *why)
{
    uint8_t in_core[HEAD_BYTES], in_file[HEAD_BYTES];
    int fd = files_open_regular(OUR_ROOT, path);
    int result = fd < 0 ? fail(why, ENOENT, "it is missing, or may not be read")
                        : elf_file_open(fd, elf, why);
    if (result < 0)
        return result;
    size_t segments;
    elf_file_segments(*elf, &segments);
    elf_file_copy(*elf, 0, in_file, HEAD_BYTES);
    /* The ELF header is left out, since strip changes what it says of the sections. */
    size_t from = sizeof(Elf64_Ehdr);
    if (segments && (!reader_peek(core, head->range.start, in_core, HEAD_BYTES) ||
                     memcmp(in_core + from, in_file + from, HEAD_BYTES - from) == 0))
        return 0;
    elf_file_destroy(*elf);
    return fail(why, ESTALE, "it is not the file that the process had loaded");
}

static void add_module(struct core_modules *modules, const struct core_notes *notes,
                       const struct mapping *head, const char *path, struct elf_file *elf)
{
    size_t count;
    const struct elf_segment *segments = elf_file_segments(elf, &count);
    struct module module = {xstring(path), elf,
                            head->range.start - (segments->address - segments->offset),
                            .origin = &modules->origin};
    for (const struct elf_segment *code = segments; code < segments + count; code++) {
        if (!code->executable || module.code.end)
            continue;
        module.code.start = module.bias + code->address;
        module.code.end = module.code.start + code->memory_size;
        module.file_offset = code->offset;
    }
    module.is_main = range_has(module.code, notes->entry);
    module.is_loader = module.bias && module.bias == notes->loader_base;
    VEC_PUSH(&modules->list, xcopy(&module, sizeof module));
}

/* Whether the mapping is the start of an ELF file, or may be. */
static bool may_head_module(struct reader *core, const struct mapping *mapping)
{
    char magic[SELFMAG];
    return mapping->inode && !mapping->offset && !mapping->shared &&
           (!reader_peek(core, mapping->range.start, magic, SELFMAG) ||
            memcmp(magic, ELFMAG, SELFMAG) == 0);
}

static void infer_syscalls(struct reader *core, const module_list *modules)
{
    struct address_space *space = address_space_of_core(core, modules);
    VEC_EACH (thread, core_file_threads(core)) {
        uint8_t code[SYSCALL_AROUND_BYTES];
        uint64_t start = registers_pc(&thread->registers) - CPU_SYSCALL_SIZE;
        if (address_space_read(space, start, code, sizeof code) == 0)
            registers_infer_syscall(&thread->registers, code);
    }
    address_space_destroy(space);
}

int core_modules_load(struct core_modules *modules, struct reader *core, const char *executable,
                      const struct debug_search *search, const char *lost,
                      struct warnings *warnings, struct failure *why)
{
    const struct core_notes *notes = core_file_notes(core);
    const struct mapping *entry = maps_find(&core->maps, notes->entry);
    const struct mapping *program = entry ? maps_head_of(&core->maps, entry) : NULL;
    *modules = (struct core_modules){.origin = {search, &modules->background, .is_ours = true}};
    VEC_EACH (mapping, &core->maps.mappings) {
        if (!may_head_module(core, mapping))
            continue;
        bool is_given = executable && mapping == program;
        const char *path = is_given ? executable : mapping->path;
        struct elf_file *elf = NULL;
        int result = open_file(core, mapping, path, &elf, why);
        if (result == 0)
            add_module(modules, notes, mapping, path, elf);
        else if (is_given)
            return remedy(why, failure_wrap(why, result, "cannot use %.400s", path),
                          "Give --exe the very build that ran as %.300s, and its debug file to "
                          "--debug-dir.",
                          mapping->path);
        else if (range_list_has(&core->pages.resident, mapping->range.start))
            warnings_add(warnings, "%s gives no names: %s. %s%s", path, why->cause, lost,
                         mapping == program ? ". Give the program with --exe" : "");
    }
    infer_syscalls(core, &modules->list);
    return 0;
}

static int by_address(const void *left, const void *right)
{
    const struct module *const *a = left, *const *b = right;
    return compare_u64((*a)->code.start, (*b)->code.start);
}

void core_modules_add_vdso(struct core_modules *modules, struct reader *core)
{
    const struct core_notes *notes = core_file_notes(core);
    const struct mapping *mapping = maps_find(&core->maps, notes->vdso);
    if (!mapping || mapping->inode || range_size(mapping->range) > LARGEST_VDSO)
        return;
    size_t size = range_size(mapping->range), segments = 0;
    void *image = xzalloc(1, size);
    struct elf_file *elf = NULL;
    struct failure ignored;
    reader_read(core, mapping->range.start, image, size);
    if (elf_file_from_memory(image, size, &elf, &ignored) == 0) {
        elf_file_segments(elf, &segments);
        if (segments)
            add_module(modules, notes, mapping, "[vdso]", elf);
        else
            elf_file_destroy(elf);
    }
    free(image);
    if (segments)
        qsort((void *)modules->list.items, modules->list.count, sizeof(const struct module *),
              by_address);
}

void core_modules_release(struct core_modules *modules)
{
    VEC_EACH (module, &modules->list) {
        elf_file_destroy((*module)->elf);
        free((*module)->path);
        free((struct module *)*module);
    }
    VEC_FREE(&modules->list);
}
