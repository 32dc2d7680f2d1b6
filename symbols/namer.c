/* Combines what DWARF and the symbol tables say about an address. */
#include "symbols/namer.h"

#include <string.h>

#include "base/intern.h"
#include "symbols/dwarf/dwarf_source.h"
#include "symbols/names.h"
#include "symbols/runtimes/demangle.h"
#include "symbols/runtimes/perf_map.h"

#define NAMELESS "[unknown]"

struct jit_names {
    struct perf_map map;
    bool current;
};

struct namer {
    bool is_frugal;
    struct map files;      /* from an elf_file to its names */
    struct map jits;       /* from a module to its jit_names */
    struct map demangled;  /* from a mangled name's address to its demangled name, or NULL */
    struct intern strings; /* strings that we built, which no mapped file holds */
};

static struct names *names_of(struct namer *namer, const struct module *module)
{
    struct names *names = map_find(&namer->files, (uintptr_t)module->elf);
    if (!names)
        names_open(names = map_insert(&namer->files, (uintptr_t)module->elf), module,
                   namer->is_frugal);
    return names;
}

struct namer *namer_create(void)
{
    struct namer *namer = xzalloc(1, sizeof *namer);
    namer->files = MAP_OF(struct names);
    namer->jits = MAP_OF(struct jit_names);
    namer->demangled = MAP_OF(const char *);
    return namer;
}

struct namer *namer_create_frugal(void)
{
    struct namer *namer = namer_create();
    namer->is_frugal = true;
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    MAP_EACH (slot, &namer->files)
        names_close(map_value_at(&namer->files, slot));
    MAP_EACH (slot, &namer->jits)
        perf_map_release(&((struct jit_names *)map_value_at(&namer->jits, slot))->map);
    map_clear(&namer->files);
    map_clear(&namer->jits);
    map_clear(&namer->demangled);
    intern_clear(&namer->strings);
    free(namer);
}

void namer_refresh(struct namer *namer)
{
    MAP_EACH (slot, &namer->jits)
        ((struct jit_names *)map_value_at(&namer->jits, slot))->current = false;
}

struct name_quality namer_quality(struct namer *namer, const struct module *module)
{
    return module->elf ? names_of(namer, module)->quality : (struct name_quality){NAMES_NONE, NULL};
}

static const char *intern_string(struct namer *namer, const char *text, size_t length)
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
    const char *kept = intern_string(namer, path, strlen(path));
    free(path);
    return kept;
}

/* Prefers the demangled linkage name to DW_AT_name, which lacks the namespace and the class. */
static const char *display_name(struct namer *namer, const char *system_name, const char *bare_name)
{
    const char *fallback = bare_name ? bare_name : system_name;
    if (!is_mangled(system_name))
        return fallback;
    const char **known = map_find(&namer->demangled, (uintptr_t)system_name);
    if (!known) {
        char *text = demangle(system_name);
        known = map_insert(&namer->demangled, (uintptr_t)system_name);
        *known = text ? intern_string(namer, text, strlen(text)) : NULL;
        free(text);
    }
    return *known ? *known : fallback;
}

static struct source_line make_line(struct namer *namer, struct source_function function,
                                    struct source_place place)
{
    const char *system_name = function.linkage_name ? function.linkage_name : function.name;
    if (!system_name)
        system_name = NAMELESS;
    return (struct source_line){
        .function = display_name(namer, system_name, function.name),
        .system_name = system_name,
        .file = full_path(namer, place),
        .line = place.line,
        .start_line = function.start_line,
    };
}

/* Takes a missing linkage name from the ELF symbol. That is needed for code that DWARF does not
 * describe, and for the C++ functions to which GCC gives no linkage name: static ones and
 * lambdas. */
static void complete_from_symbol(struct namer *namer, const char *symbol,
                                 struct source_function *function)
{
    if (!symbol || function->linkage_name)
        return;
    if (!function->name)
        function->linkage_name = intern_string(namer, symbol, symbol_name_length(symbol));
    else if (is_mangled(symbol)) /* drop ".cold" or ".isra.0", to match DWARF's names */
        function->linkage_name = intern_string(namer, symbol, strcspn(symbol, ".@"));
}

static size_t describe_jit(struct namer *namer, const struct module *module, uint64_t address,
                           struct source_line *line)
{
    struct jit_names *names = map_insert(&namer->jits, (uintptr_t)module);
    if (!names->current)
        perf_map_update(&names->map, module);
    names->current = true;
    const char *name = perf_map_find(&names->map, address);
    if (!name)
        return 0;
    name = intern_string(namer, name, strlen(name));
    *line = (struct source_line){name, name, "", 0, 0};
    return 1;
}

size_t namer_describe(struct namer *namer, const struct module *module, uint64_t address,
                      struct source_line lines[NAMER_MAX_LINES])
{
    if (module && module->is_jit)
        return namer->is_frugal ? 0 : describe_jit(namer, module, address, lines);
    if (!module || !module->elf)
        return 0;
    struct names *names = names_of(namer, module);
    address -= module->bias;
    /* Go's pclntab comes first, because Go's DWARF places inlined calls in the files that cgo
     * generated and not in the user's. */
    size_t count = go_table_describe(&names->go, address, lines);
    if (count)
        return count;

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
    for (; depth > SCOPE_FUNCTION + 1; depth--) {
        Dwarf_Die *inlined = &chain[depth - 1];
        if (count < NAMER_MAX_LINES - 1) /* keep the last line for the outermost function */
            lines[count++] = make_line(namer, dwarf_source_of_function(inlined), place);
        place = dwarf_source_of_call(&chain[SCOPE_UNIT], inlined);
    }
    lines[count++] = make_line(namer, function, place);
    return count;
}
