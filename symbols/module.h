/* An ELF file at one place in a process. A module never changes, and outlives its mapping, so
 * that frames can be named after the process has unloaded it or ended. */
#pragma once

#include "base/vec.h"
#include "symbols/elf/elf_file.h"

/* Where to look for debug files, besides the usual places. */
struct debug_search {
    VEC(const char *) directories;
    bool debuginfod;
};

/* Where a module's other files are. */
struct origin {
    int root; /* the process's root directory, or OUR_ROOT */
    const struct debug_search *search;
};

struct module {
    char *path;           /* as the process names it, without " (deleted)"; or "[vdso]" */
    struct elf_file *elf; /* NULL if the file could not be read; may be shared between modules */
    uint64_t bias;        /* an address in the process, minus the same address in the file */
    struct range code;    /* the executable mapping, in the process */
    uint64_t file_offset; /* of code.start */
    bool is_main;         /* the executable */
    bool is_loader;
    bool is_jit; /* stands for all code outside any file; `path` is that of the perf map */
    const struct origin *origin; /* or NULL */
};

/* As elf_file_find_functions(). With `look_further`, what the file lacks is looked for in its
 * MiniDebugInfo and its debug file. */
void module_find_functions(const struct module *module, bool look_further, const char *const *names,
                           size_t count, struct elf_symbol *symbols);
