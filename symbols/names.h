/* All the sources of names for one module: its own symbol tables, DWARF and Go pclntab, and those
 * of its debug files. */
#pragma once

#include "symbols/debug_files/debug_file.h"
#include "symbols/dwarf/dwarf_scopes.h"
#include "symbols/elf/symbol_index.h"
#include "symbols/namer.h"
#include "symbols/runtimes/go_table.h"

struct names {
    struct elf_handle handle;
    struct debug_file debug, shared, mini;
    Dwarf *dwarf, *shared_dwarf;
    struct dwarf_scopes *scopes; /* NULL without DWARF */
    struct symbol_index symbols;
    struct go_table go;
    struct name_quality quality;
};

void names_open(struct names *names, const struct module *module, bool only_symbol_tables);
void names_close(struct names *names);
