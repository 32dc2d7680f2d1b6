/* Everything that can name the code of one module: its own tables and those of its debug files. */
#pragma once

#include "symbols/debug_file.h"
#include "symbols/dwarf_scopes.h"
#include "symbols/go_table.h"
#include "symbols/namer.h"
#include "symbols/symbol_index.h"

struct names {
    struct elf_handle handle;
    struct debug_file debug, shared, mini;
    Dwarf *dwarf, *shared_dwarf;
    struct dwarf_scopes *scopes; /* NULL without DWARF */
    struct symbol_index symbols;
    struct go_table go;
    struct name_quality quality;
};

void names_open(struct names *names, const struct module *module);
void names_close(struct names *names);
