/* Chooses among saved names, earlier results and the files themselves; and demangles. */
#include "symbols/namer.h"

#include "symbols/line_table.h"
#include "symbols/names.h"
#include "symbols/runtimes/demangle.h"
#include "symbols/runtimes/perf_map.h"
#include "symbols/saved_names.h"

/* A profile of a build may have thousands of programs, and parsed DWARF is large. */
#define MAX_OPEN_FILES 64

struct known_file {
    struct line_table lines; /* every result so far */
    struct names *names;     /* NULL while its files are closed */
    uint64_t last_use;

    /* These are set once it has been opened. */
    bool was_opened;
    enum name_sources sources;
    enum name_level level;
    char *source;
    bool is_gone, lacked_memory;
};

struct jit_names {
    struct perf_map map;
    bool current;
};

struct namer {
    bool is_frugal;
    struct dwarf_allowance *allowance; /* or NULL */
    struct map files;                  /* from an elf_file to a pointer to its known_file */
    VEC(struct known_file *) open;
    uint64_t uses;
    struct map jits;       /* from a jit_key() to its jit_names */
    struct map demangled;  /* from a mangled name's address to its demangled name, or NULL */
    struct intern strings; /* demangled names, and those from perf maps */
};

struct namer *namer_create(void)
{
    struct namer *namer = xzalloc(1, sizeof *namer);
    namer->files = MAP_OF(struct known_file *);
    namer->jits = MAP_OF(struct jit_names);
    namer->demangled = MAP_OF(const char *);
    return namer;
}

struct namer *namer_create_within(struct dwarf_allowance *allowance)
{
    struct namer *namer = namer_create();
    namer->allowance = allowance;
    return namer;
}

struct namer *namer_create_frugal(void)
{
    struct namer *namer = namer_create();
    namer->is_frugal = true;
    return namer;
}

static void close_file(struct namer *namer, struct known_file *file)
{
    names_close(file->names);
    free(file->names);
    file->names = NULL;
    VEC_REMOVE(&namer->open, file);
}

static void close_all(struct namer *namer)
{
    while (namer->open.count)
        close_file(namer, namer->open.items[0]);
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    close_all(namer);
    MAP_EACH (slot, &namer->files) {
        struct known_file *file = *(struct known_file **)map_value_at(&namer->files, slot);
        line_table_release(&file->lines);
        free(file->source);
        free(file);
    }
    MAP_EACH (slot, &namer->jits)
        perf_map_release(&((struct jit_names *)map_value_at(&namer->jits, slot))->map);
    VEC_FREE(&namer->open);
    map_clear(&namer->files);
    map_clear(&namer->jits);
    map_clear(&namer->demangled);
    intern_clear(&namer->strings);
    free(namer);
}

void namer_refresh(struct namer *namer)
{
    close_all(namer);
    MAP_EACH (slot, &namer->jits)
        ((struct jit_names *)map_value_at(&namer->jits, slot))->current = false;
}

static struct known_file *file_of(struct namer *namer, const struct module *module)
{
    struct known_file **file = map_insert(&namer->files, (uintptr_t)module->elf);
    if (!*file) {
        *file = xzalloc(1, sizeof **file);
        (*file)->lines = line_table_empty();
        (*file)->sources = namer->is_frugal ? USE_SYMBOL_TABLES : USE_LOCAL_FILES;
    }
    return *file;
}

static void close_least_recent(struct namer *namer)
{
    struct known_file *oldest = namer->open.items[0];
    VEC_EACH (file, &namer->open)
        oldest = (*file)->last_use < oldest->last_use ? *file : oldest;
    close_file(namer, oldest);
}

/* Asks debuginfod if the local files do not suffice. A server may be slow, so no file stays open
 * meanwhile. */
static void try_debuginfod(struct namer *namer, const struct module *module,
                           struct known_file *file)
{
    if (file->sources != USE_LOCAL_FILES || file->names->scopes || !module->origin ||
        !module->origin->search->debuginfod || file->names->lacks_memory ||
        !dwarf_allowance_may_fetch(namer->allowance))
        return;
    bool lacks_only_shared = file->names->dwarf;
    names_close(file->names);
    close_all(namer);
    if (lacks_only_shared || debug_file_download(module))
        file->sources = USE_DEBUGINFOD;
    names_open(file->names, module, module_reopen(module), file->sources, namer->allowance);
}

static struct names *names_of(struct namer *namer, const struct module *module,
                              struct known_file *file)
{
    file->last_use = ++namer->uses;
    if (file->names)
        return file->names;
    if (namer->open.count == MAX_OPEN_FILES)
        close_least_recent(namer);
    struct names *names = file->names = xzalloc(1, sizeof *names);
    names_open(names, module, module_reopen(module), file->sources, namer->allowance);
    if (!file->was_opened)
        try_debuginfod(namer, module, file);
    VEC_PUSH(&namer->open, file);

    const char *source = names->mini.elf ? names->mini.path : names->debug.path;
    if (source && !file->source)
        file->source = xstring(source);
    file->was_opened = true;
    file->level = names->level;
    file->is_gone = !names->own;
    file->lacked_memory = names->lacks_memory;
    return names;
}

static void await_saved_names(const struct namer *namer, const struct module *module)
{
    if (!namer->is_frugal)
        saved_names_await_jobs(module->saved);
}

struct name_quality namer_quality(struct namer *namer, const struct module *module)
{
    if (!module->elf)
        return (struct name_quality){.level = NAMES_NONE};
    struct known_file *file = file_of(namer, module);
    await_saved_names(namer, module);
    struct saved_state saved = saved_names_state(module->saved);
    if (!file->was_opened && saved.level != NAMES_WITH_LINES)
        names_of(namer, module, file);
    enum name_level level = saved.level > file->level ? saved.level : file->level;
    bool had_more = !saved.is_saved || module->elf->image.has_dwarf;
    return (struct name_quality){level, file->source,
                                 .was_lost = file->is_gone && had_more && level < NAMES_WITH_LINES,
                                 .lacked_memory = file->lacked_memory};
}

/* Prefers the demangled linkage name to DW_AT_name, which lacks the namespace and the class. */
static const char *display_name(struct namer *namer, const struct source_line *line)
{
    if (!is_mangled(line->system_name))
        return line->function;
    const char **known = map_find(&namer->demangled, (uintptr_t)line->system_name);
    if (!known) {
        char *text = demangle(line->system_name);
        known = map_insert(&namer->demangled, (uintptr_t)line->system_name);
        *known = text ? intern_text(&namer->strings, text, strlen(text)) : NULL;
        free(text);
    }
    return *known ? *known : line->function;
}

/* A later process's module may get the address of one that was freed. */
static uint64_t jit_key(const struct module *module)
{
    return (uintptr_t)module + module->started;
}

static size_t describe_jit(struct namer *namer, const struct module *module, uint64_t address,
                           struct source_line lines[NAMER_MAX_LINES])
{
    size_t count = 0;
    if (saved_names_state(module->saved).is_saved) {
        struct jit_names stale;
        if (map_remove(&namer->jits, jit_key(module), &stale))
            perf_map_release(&stale.map);
        await_saved_names(namer, module);
        saved_names_get(module->saved, address, true, lines, &count);
        return count;
    }
    struct jit_names *names = map_insert(&namer->jits, jit_key(module));
    if (!names->current && !namer->is_frugal)
        perf_map_update(&names->map, module);
    names->current = true;
    if (!perf_map_describe(&names->map, address, lines))
        return 0;
    lines->function = lines->system_name =
        intern_text(&namer->strings, lines->function, strlen(lines->function));
    return 1;
}

/* A file that changes while it is read is opened again, and then checked against the module. */
static size_t describe_from_files(struct namer *namer, const struct module *module,
                                  struct known_file *file, uint64_t address,
                                  struct source_line lines[NAMER_MAX_LINES])
{
    for (int tries = 0; tries < 2; tries++) {
        size_t count = names_describe(names_of(namer, module, file), address, lines);
        if (names_are_intact(file->names))
            return count;
        close_file(namer, file);
    }
    return 0;
}

static size_t describe_in_file(struct namer *namer, const struct module *module, uint64_t address,
                               struct source_line lines[NAMER_MAX_LINES])
{
    struct known_file *file = file_of(namer, module);
    size_t count = 0;
    await_saved_names(namer, module);
    if (saved_names_get(module->saved, address, true, lines, &count))
        return count;
    if (!line_table_get(&file->lines, address, lines, &count)) {
        count = describe_from_files(namer, module, file, address, lines);
        line_table_put(&file->lines, address, lines, count);
        line_table_get(&file->lines, address, lines, &count);
    }
    if (count == 0)
        saved_names_get(module->saved, address, false, lines, &count);
    return count;
}

size_t namer_describe(struct namer *namer, const struct module *module, uint64_t address,
                      struct source_line lines[NAMER_MAX_LINES])
{
    if (module && module->is_jit)
        return describe_jit(namer, module, address, lines);
    if (!module || !module->elf)
        return 0;
    size_t count = describe_in_file(namer, module, address - module->bias, lines);
    for (size_t i = 0; i < count; i++)
        lines[i].function = display_name(namer, &lines[i]);
    return count;
}
