/* Combines what DWARF and the symbol tables say about an address. */
#include "symbols/names.h"

#include <elfutils/libdwelf.h>

#include "symbols/dwarf/dwarf_source.h"
#include "symbols/elf/sections.h"
#include "symbols/runtimes/demangle.h"

#define NAMELESS "[unknown]"

static Dwarf *open_dwarf(struct names *names, Elf *elf)
{
    bool fits = dwarf_allowance_take(names->allowance, elf, &names->cost);
    names->lacks_memory |= !fits;
    return fits ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}

/* dwz moves shared DIEs to a supplementary file, named in .gnu_debugaltlink. We find that file and
 * hand it to libdw, which would otherwise open whatever path the untrusted section names. False if
 * the file is needed but missing or unusable. */
static bool add_shared_dwarf(struct names *names, const struct module *module, bool may_fetch)
{
    const char *path;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(names->dwarf, &path, &id);
    if (id_size <= 0)
        return id_size == 0;
    const char *owner = names->debug.elf ? names->debug.path : module->path;
    names->shared = debug_file_find_shared(module, owner, path, id, (size_t)id_size, may_fetch);
    if (names->shared.elf)
        names->shared_dwarf = open_dwarf(names, names->shared.elf);
    if (!names->shared_dwarf || dwelf_dwarf_gnu_debugaltlink(names->shared_dwarf, &path, &id) != 0)
        return false;
    dwarf_setalt(names->dwarf, names->shared_dwarf);
    return true;
}

static void open_debug_information(struct names *names, const struct module *module, bool may_fetch)
{
    Elf *own = names->own ? names->own->elf : NULL;
    if (!sections_have_dwarf(own))
        names->debug = debug_file_find(module, may_fetch);
    Elf *best = names->debug.elf ? names->debug.elf : own;
    names->dwarf = sections_have_dwarf(best) ? open_dwarf(names, best) : NULL;
    if (names->dwarf && add_shared_dwarf(names, module, may_fetch))
        names->scopes = dwarf_scopes_create(names->dwarf);

    names_add_table(names, symbol_table_of(best));
    if (names->symbols.tables[TABLE_FULL].count == 0) {
        names->mini = debug_file_unpack(own);
        names_add_table(names, symbol_table_of(names->mini.elf));
    }
}

static enum name_level level_of(const struct names *names)
{
    return names->scopes                             ? NAMES_WITH_LINES
           : names->go.function_count                ? NAMES_FROM_GO_TABLE
           : names->symbols.tables[TABLE_FULL].count ? NAMES_OF_FUNCTIONS
           : symbol_index_is_empty(&names->symbols)  ? NAMES_NONE
                                                     : NAMES_OF_EXPORTS;
}

void names_open(struct names *names, const struct module *module, struct elf_file *own,
                enum name_sources sources, struct dwarf_allowance *allowance)
{
    *names = (struct names){.own = own, .allowance = allowance};
    if (own) {
        symbol_tables_find(&own->image, own->elf, names->symbols.tables);
        names->go = go_table_find(&own->image, own->elf);
    }
    if (sources != USE_SYMBOL_TABLES)
        open_debug_information(names, module, sources == USE_DEBUGINFOD);
    names->level = level_of(names);
}

void names_add_table(struct names *names, struct symbol_table table)
{
    if (names->symbols.tables[TABLE_FULL].count == 0)
        names->symbols.tables[TABLE_FULL] = table;
    names->level = level_of(names);
}

void names_close(struct names *names)
{
    if (names->allowance)
        names->allowance->spent -= names->cost;
    intern_clear(&names->strings);
    symbol_index_release(&names->symbols);
    dwarf_scopes_destroy(names->scopes);
    dwarf_end(names->dwarf);
    dwarf_end(names->shared_dwarf);
    debug_file_close(&names->mini);
    debug_file_close(&names->shared);
    debug_file_close(&names->debug);
    elf_file_destroy(names->own);
}

bool names_are_intact(const struct names *names)
{
    return (!names->own || elf_file_is_intact(names->own)) && debug_file_is_intact(&names->debug) &&
           debug_file_is_intact(&names->shared);
}

static const char *full_path(struct names *names, struct source_place place)
{
    if (!place.directory)
        return place.file ? place.file : "";
    const char *file = place.file + (strncmp(place.file, "./", 2) == 0 ? 2 : 0);
    char *path = xformat("%s/%s", place.directory, file);
    const char *kept = intern_text(&names->strings, path, strlen(path));
    free(path);
    return kept;
}

static struct source_line make_line(struct names *names, struct source_function function,
                                    struct source_place place)
{
    const char *system_name = function.linkage_name ? function.linkage_name : function.name;
    if (!system_name)
        system_name = NAMELESS;
    return (struct source_line){
        .function = function.name ? function.name : system_name,
        .system_name = system_name,
        .file = full_path(names, place),
        .line = place.line,
        .start_line = function.start_line,
    };
}

/* Takes a missing linkage name from the ELF symbol. That is needed for code that DWARF does not
 * describe, and for the C++ functions to which GCC gives no linkage name: static ones and
 * lambdas. */
static void complete_from_symbol(struct names *names, uint64_t address,
                                 struct source_function *function)
{
    const char *symbol =
        function->linkage_name ? NULL : symbol_index_find(&names->symbols, address);
    if (!symbol)
        return;
    if (!function->name)
        function->linkage_name = intern_text(&names->strings, symbol, symbol_name_length(symbol));
    else if (is_mangled(symbol)) /* drop ".cold" or ".isra.0", to match DWARF's names */
        function->linkage_name = intern_text(&names->strings, symbol, strcspn(symbol, ".@"));
}

static size_t describe_from_dwarf_and_symbols(struct names *names, uint64_t address,
                                              struct source_line lines[NAMER_MAX_LINES])
{
    Dwarf_Die chain[SCOPE_MAX_DEPTH];
    size_t depth = names->scopes ? dwarf_scopes_find(names->scopes, address, chain) : 0;
    struct source_function function = {0};
    if (depth > SCOPE_FUNCTION)
        function = dwarf_source_of_function(&chain[SCOPE_FUNCTION]);
    complete_from_symbol(names, address, &function);
    if (!function.name && !function.linkage_name)
        return 0;

    size_t count = 0;
    struct source_place place = {0};
    if (depth > SCOPE_UNIT)
        place = dwarf_source_of_address(&chain[SCOPE_UNIT], address);
    for (; depth > SCOPE_FUNCTION + 1; depth--) {
        Dwarf_Die *inlined = &chain[depth - 1];
        if (count < NAMER_MAX_LINES - 1) /* keep the last line for the outermost function */
            lines[count++] = make_line(names, dwarf_source_of_function(inlined), place);
        place = dwarf_source_of_call(&chain[SCOPE_UNIT], inlined);
    }
    lines[count++] = make_line(names, function, place);
    return count;
}

size_t names_describe(struct names *names, uint64_t address,
                      struct source_line lines[NAMER_MAX_LINES])
{
    /* Go's pclntab comes first, because Go's DWARF places inlined calls in the files that cgo
     * generated and not in the user's. */
    size_t count = go_table_describe(&names->go, address, lines);
    if (count == 0)
        count = describe_from_dwarf_and_symbols(names, address, lines);
    /* A string in a mapped file could still change after names_are_intact(). */
    for (struct source_line *line = lines; line < lines + count; line++) {
        line->function = intern_text(&names->strings, line->function, strlen(line->function));
        line->system_name =
            intern_text(&names->strings, line->system_name, strlen(line->system_name));
        line->file = intern_text(&names->strings, line->file, strlen(line->file));
    }
    return count;
}
