#include "symbols/names.h"

#include <elfutils/libdwelf.h>

#include "symbols/elf/sections.h"

static bool has_dwarf(Elf *elf)
{
    return section_exists(elf, ".debug_info") || section_exists(elf, ".zdebug_info");
}

/* dwz moves shared DIEs to a supplementary file, named in .gnu_debugaltlink. We find that file and
 * hand it to libdw, which would otherwise open whatever path the untrusted section names. False if
 * the file is needed but missing or unusable. */
static bool add_shared_dwarf(struct names *names, const struct module *module)
{
    const char *path;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(names->dwarf, &path, &id);
    if (id_size <= 0)
        return id_size == 0;
    const char *owner = names->debug.elf ? names->debug.path : module->path;
    names->shared = debug_file_find_shared(module, owner, path, id, (size_t)id_size);
    if (names->shared.elf)
        names->shared_dwarf = dwarf_begin_elf(names->shared.elf, DWARF_C_READ, NULL);
    if (!names->shared_dwarf || dwelf_dwarf_gnu_debugaltlink(names->shared_dwarf, &path, &id) != 0)
        return false;
    dwarf_setalt(names->dwarf, names->shared_dwarf);
    return true;
}

static void open_debug_information(struct names *names, const struct module *module)
{
    Elf *own = names->handle.elf;
    if (!has_dwarf(own))
        names->debug = debug_file_find(module, own, true);
    Elf *best = names->debug.elf ? names->debug.elf : own;
    names->dwarf = has_dwarf(best) ? dwarf_begin_elf(best, DWARF_C_READ, NULL) : NULL;
    if (names->dwarf && add_shared_dwarf(names, module))
        names->scopes = dwarf_scopes_create(names->dwarf);

    struct symbol_table *full = &names->symbols.tables[TABLE_FULL];
    if (full->count == 0)
        *full = symbol_table_of(best);
    if (full->count == 0) {
        names->mini = debug_file_unpack(own);
        *full = symbol_table_of(names->mini.elf);
    }
}

void names_open(struct names *names, const struct module *module, bool only_symbol_tables)
{
    const struct elf_image *image = &module->elf->image;
    *names = (struct names){.handle = elf_handle_open(image)};
    symbol_tables_find(image, names->handle.elf, names->symbols.tables);
    names->go = go_table_find(image, names->handle.elf);
    if (!only_symbol_tables)
        open_debug_information(names, module);

    names->quality.source = names->mini.elf ? names->mini.path : names->debug.path;
    names->quality.level = names->scopes                             ? NAMES_WITH_LINES
                           : names->go.function_count                ? NAMES_FROM_GO_TABLE
                           : names->symbols.tables[TABLE_FULL].count ? NAMES_OF_FUNCTIONS
                           : symbol_index_is_empty(&names->symbols)  ? NAMES_NONE
                                                                     : NAMES_OF_EXPORTS;
}

void names_close(struct names *names)
{
    symbol_index_release(&names->symbols);
    dwarf_scopes_destroy(names->scopes);
    dwarf_end(names->dwarf);
    dwarf_end(names->shared_dwarf);
    debug_file_close(&names->mini);
    debug_file_close(&names->shared);
    debug_file_close(&names->debug);
    elf_handle_close(&names->handle);
}
