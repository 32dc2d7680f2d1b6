#include "symbols/module.h"

#include "base/files.h"
#include "symbols/elf/elf_image.h"

struct elf_file *module_reopen(const struct module *module)
{
    struct elf_file *file = elf_file_duplicate(module->elf);
    if (file || !module->origin)
        return file;
    file = elf_file_open_same(module->elf, origin_open_file(module->origin, module->path));
    if (file || module->origin->is_ours)
        return file;
    return elf_file_open_same(module->elf, files_open_regular(OUR_ROOT, module->path));
}

bool module_is_c_library(const struct module *module)
{
    const char *name = module ? basename(module->path) : "";
    return strncmp(name, "libc.so", 7) == 0 || strncmp(name, "libc-2.", 7) == 0 ||
           strncmp(name, "libpthread", 10) == 0;
}
