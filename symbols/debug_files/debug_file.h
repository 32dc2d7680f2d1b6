/* Finds the separate debug file that holds what was stripped from a module. A file is used only if
 * its build id matches the module's, or, for a module with no build id, if its CRC matches the
 * module's .gnu_debuglink. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/module.h"

/* An ELF file that is read only through its sections. A zeroed struct means that none was found. */
struct debug_file {
    Elf *elf;
    int fd;
    struct file_stamp stamp;
    void *bytes; /* the decompressed image, for MiniDebugInfo */
    char *path;
};

/* debuginfod is asked only with `may_fetch`. The module's own file need not exist any more. */
struct debug_file debug_file_find(const struct module *module, bool may_fetch);

/* Only gets the debug file into debuginfod's cache. False if no server has it. */
bool debug_file_download(const struct module *module);

/* Finds the supplementary file to which dwz has moved shared DIEs. `path` and `id` come from the
 * .gnu_debugaltlink of the file at `owner`. */
struct debug_file debug_file_find_shared(const struct module *module, const char *owner,
                                         const char *path, const void *id, size_t id_size,
                                         bool may_fetch);

/* Decompresses the module's MiniDebugInfo: an ELF file with a symbol table, in .gnu_debugdata. */
struct debug_file debug_file_unpack(Elf *elf);

/* False if the file has been rewritten or truncated since it was opened. */
bool debug_file_is_intact(const struct debug_file *file);

void debug_file_close(struct debug_file *file);
