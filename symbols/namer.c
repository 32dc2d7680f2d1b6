/* Puts together what DWARF and the symbol tables know of an address. */
#include "symbols/namer.h"

#include <string.h>

#include "base/intern.h"
#include "symbols/dwarf_scopes.h"
#include "symbols/dwarf_source.h"
#include "symbols/symbol_index.h"

#define NAMELESS "[unknown]"

/* What has been parsed of one file. */
struct names {
    struct elf_handle handle;
    struct dwarf_scopes *scopes; /* NULL without DWARF */
    struct symbol_index symbols;
};

struct namer {
    struct map files;      /* from an elf_file to its names */
    struct intern strings; /* those that are in no file as they stand */
};

/* The one place that chooses which files speak for a module. */
static struct names *names_of(struct namer *namer, const struct elf_file *file)
{
    struct names *names = map_find(&namer->files, (uintptr_t)file);
    if (!names) {
        names = map_insert(&namer->files, (uintptr_t)file);
        names->handle = elf_handle_open(&file->image);
        names->scopes = dwarf_scopes_create(names->handle.elf);
        symbol_index_build(&names->symbols, &file->image, names->handle.elf);
    }
    return names;
}

struct namer *namer_create(void)
{
    struct namer *namer = xzalloc(1, sizeof *namer);
    namer->files = MAP_OF(struct names);
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    MAP_EACH (slot, &namer->files) {
        struct names *names = map_value_at(&namer->files, slot);
        symbol_index_release(&names->symbols);
        dwarf_scopes_destroy(names->scopes);
        elf_handle_close(&names->handle);
    }
    map_clear(&namer->files);
    intern_clear(&namer->strings);
    free(namer);
}

static const char *keep(struct namer *namer, const char *text, size_t length)
{
    size_t number = intern_add(&namer->strings, text, length);
    return namer->strings.entries.items[number].bytes;
}

static const char *full_path(struct namer *namer, struct source_place place)
{
    if (!place.directory)
        return place.file ? place.file : "";
    const char *file = place.file + (strncmp(place.file, "./", 2) == 0 ? 2 : 0);
    char *path = xformat("%s/%s", place.directory, file);
    const char *kept = keep(namer, path, strlen(path));
    free(path);
    return kept;
}

/* By the C++ ABI, or by Rust's own scheme. */
static bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* A mangled name beats the bare one: it has the namespace and the class, and pprof demangles a
 * function whose two names are equal. */
static const char *name_for_people(const char *system_name, const char *bare_name)
{
    return bare_name && !is_mangled(system_name) ? bare_name : system_name;
}

static struct source_line make_line(struct namer *namer, struct source_function function,
                                    struct source_place place)
{
    const char *system_name = function.linkage_name ? function.linkage_name : function.name;
    if (!system_name)
        system_name = NAMELESS;
    return (struct source_line){
        .function = name_for_people(system_name, function.name),
        .system_name = system_name,
        .file = full_path(namer, place),
        .line = place.line,
        .start_line = function.start_line,
    };
}

/* For code that DWARF does not describe, and for the C++ functions to which GCC gives no linkage
 * name: static ones and lambdas. */
static void complete_from_symbol(struct namer *namer, const char *symbol,
                                 struct source_function *function)
{
    if (!symbol || function->linkage_name)
        return;
    if (!function->name)
        function->linkage_name = keep(namer, symbol, symbol_name_length(symbol));
    else if (is_mangled(symbol)) /* without ".cold" or ".isra.0", as DWARF would have it */
        function->linkage_name = keep(namer, symbol, strcspn(symbol, ".@"));
}

size_t namer_describe(struct namer *namer, const struct module *module, uint64_t address,
                      struct source_line lines[NAMER_MAX_LINES])
{
    if (!module || !module->elf)
        return 0;
    struct names *names = names_of(namer, module->elf);
    address -= module->bias;

    Dwarf_Die chain[SCOPE_MAX_DEPTH];
    size_t depth = names->scopes ? dwarf_scopes_find(names->scopes, address, chain) : 0;
    struct source_function function = {0};
    if (depth > SCOPE_FUNCTION)
        function = dwarf_source_of_function(&chain[SCOPE_FUNCTION]);
    complete_from_symbol(namer, symbol_index_find(&names->symbols, address), &function);
    if (!function.name && !function.linkage_name)
        return 0;

    struct source_place place = {0};
    if (depth > SCOPE_UNIT)
        place = dwarf_source_of_address(&chain[SCOPE_UNIT], address);
    size_t count = 0;
    for (; depth > SCOPE_FUNCTION + 1; depth--) {
        Dwarf_Die *inlined = &chain[depth - 1];
        if (count < NAMER_MAX_LINES - 1) /* the last is for the real function */
            lines[count++] = make_line(namer, dwarf_source_of_function(inlined), place);
        place = dwarf_source_of_call(&chain[SCOPE_UNIT], inlined);
    }
    lines[count++] = make_line(namer, function, place);
    return count;
}
