/* An ELF file at one place in a process. A module never changes, and outlives its mapping, so
 * that frames can be named after the process has unloaded it or ended. */
#pragma once

#include "symbols/elf_file.h"

struct module {
    char *path;           /* as the process names it, without " (deleted)"; or "[vdso]" */
    struct elf_file *elf; /* NULL if the file could not be read; may be shared between modules */
    uint64_t bias;        /* an address in the process, minus the same address in the file */
    struct range code;    /* the executable mapping, in the process */
    uint64_t file_offset; /* of code.start */
    bool is_main;         /* the executable */
};
