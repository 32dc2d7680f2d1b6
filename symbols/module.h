/* An ELF file loaded at one address in a process. A module is immutable and outlives its mapping,
 * so that frames can be symbolized after the process has unloaded it or exited. */
#pragma once

#include "base/vec.h"
#include "symbols/elf/elf_file.h"

/* Where to search for debug files, besides the standard locations. */
struct debug_search {
    VEC(const char *) directories;
    bool debuginfod;
};

/* Where to find the files that go with a module: its debug files, or its perf map. */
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
    bool is_jit; /* a pseudo-module for all code outside any file; `path` names the perf map */
    const struct origin *origin; /* or NULL */
};

/* As elf_file_find_functions(). With `use_debug_files`, if the module has no .symtab, its
 * MiniDebugInfo and its separate debug file are searched too. */
void module_find_functions(const struct module *module, bool use_debug_files,
                           const char *const *names, size_t count, struct elf_symbol *symbols);
