/* Finds the separate file that holds what was stripped from a module. A file is used only if its
 * build id, or failing that its checksum, is the one that the module gives. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/module.h"

/* An ELF file that is read only through its sections. All zeros is none. */
struct debug_file {
    Elf *elf;
    int fd;
    void *bytes; /* if it was unpacked in memory */
    char *path;
};

/* `elf` is the calling thread's handle on the module. The network is used only with `may_fetch`. */
struct debug_file debug_file_find(const struct module *module, Elf *elf, bool may_fetch);

/* The file that dwz has moved shared entries to. `owner` is the path of the file that names it. */
struct debug_file debug_file_find_shared(const struct module *module, const char *owner,
                                         const char *path, const void *id, size_t id_size);

/* MiniDebugInfo: a symbol table that is packed into the module itself. */
struct debug_file debug_file_unpack(Elf *elf);

void debug_file_close(struct debug_file *file);
