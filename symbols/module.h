/* An ELF file loaded at one address in a process. A module is immutable and outlives its mapping,
 * so that frames can be symbolized after the process has unloaded it or exited. Its file is open
 * only while some process has it loaded. */
#pragma once

#include <stdatomic.h>

#include "symbols/elf/elf_file.h"
#include "symbols/origin.h"

struct saved_names;

struct module {
    char *path;           /* as the process names it, without " (deleted)"; or "[vdso]" */
    struct elf_file *elf; /* NULL if it is not a file that we could read; modules may share it */
    uint64_t bias;        /* an address in the process, minus the same address in the file */
    struct range code;    /* the executable segment, or what is mapped of it, in the process */
    uint64_t file_offset; /* of code.start */
    bool is_main;         /* the executable */
    bool is_loader;
    bool is_jit;      /* a pseudo-module for all code outside any file; `path` names the perf map */
    uint64_t started; /* with `is_jit`: when the process did, by CLOCK_REALTIME */
    char *read_error; /* why `elf` is NULL, unless the file is known not to be ELF */
    struct origin *origin;     /* or NULL */
    struct saved_names *saved; /* or NULL; it goes with `elf` */
    atomic_int keepers;        /* the module store frees a module that has none */
};

/* Any thread may call these, but only the tracing thread may keep a module that has no keeper. */
static inline const struct module *module_keep(const struct module *module)
{
    ((struct module *)module)->keepers++;
    return module;
}

static inline void module_drop(const struct module *module)
{
    ((struct module *)module)->keepers--;
}

/* Whether its name is that of glibc's libc or libpthread. `module` may be NULL. */
bool module_is_c_library(const struct module *module);

/* Opens the module's file again, for the use of one thread, which must destroy it. Returns NULL if
 * the file is gone or has other contents by now. */
struct elf_file *module_reopen(const struct module *module);

/* As elf_file_find_functions(). With `use_debug_files`, if the module has no .symtab, its
 * MiniDebugInfo and its separate debug file are searched too. A table that is still on its way is
 * left out: see symbols/prefetch.h. */
void module_find_functions(const struct module *module, bool use_debug_files,
                           const char *const *names, size_t count, struct elf_symbol *symbols);
