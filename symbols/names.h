/* All the sources of names for one module: its own symbol tables, DWARF and Go pclntab, and those
 * of its debug files. They are for the use of one thread. */
#pragma once

#include "base/intern.h"
#include "symbols/debug_files/debug_file.h"
#include "symbols/dwarf/dwarf_allowance.h"
#include "symbols/dwarf/dwarf_scopes.h"
#include "symbols/elf/symbol_index.h"
#include "symbols/runtimes/go_table.h"

enum name_sources {
    USE_SYMBOL_TABLES, /* the module's own, and Go's pclntab */
    USE_LOCAL_FILES,   /* also DWARF, MiniDebugInfo and debug files */
    USE_DEBUGINFOD,    /* also that, if the user has asked for it */
};

struct names {
    struct elf_file *own; /* or NULL */
    struct debug_file debug, shared, mini;
    Dwarf *dwarf, *shared_dwarf;
    struct dwarf_scopes *scopes;       /* NULL without DWARF */
    struct dwarf_allowance *allowance; /* or NULL */
    uint64_t cost;                     /* what was taken from it */
    bool lacks_memory;                 /* it had no room for the DWARF */
    struct symbol_index symbols;
    struct go_table go;
    enum name_level level;
    struct intern strings; /* those that we built, which no mapped file holds */
};

/* Takes over `own`: the module's file from module_reopen(), or NULL if that is gone. DWARF is read
 * only if it fits `allowance`, which may be NULL. */
void names_open(struct names *names, const struct module *module, struct elf_file *own,
                enum name_sources sources, struct dwarf_allowance *allowance);
void names_close(struct names *names);

/* Uses the table if the module has no .symtab. Call it before the first look-up. */
void names_add_table(struct names *names, struct symbol_table table);

/* As namer_describe(), for an address in the file, but nothing is demangled. The strings last until
 * names_close(). The result may be wrong unless names_are_intact() afterwards. */
size_t names_describe(struct names *names, uint64_t address,
                      struct source_line lines[NAMER_MAX_LINES]);

/* Whether none of the files has been rewritten or truncated since it was opened. */
bool names_are_intact(const struct names *names);
