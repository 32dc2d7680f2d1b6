/* Finds functions by name. This must be fast: the target may be stopped meanwhile, and may have a
 * million symbols. */
#include <string.h>

#include "base/hash.h"
#include "base/intern.h"
#include "symbols/prefetch.h"

/* Three bytes are enough to tell operator new ("_Znwm") from the many other mangled names
 * ("_ZN...", "_Z3..."). */
#define PREFIX_BYTES 3
#define PREFIX_SLOTS 4096

struct candidate {
    struct elf_symbol symbol;
    enum symbol_standing standing;
};

struct search {
    bool prefixes[PREFIX_SLOTS]; /* a filter that rejects most symbols by their first bytes */
    struct intern names;
    struct candidate *best; /* indexed by the name's number in `names` */
};

static size_t prefix_slot(const char *name)
{
    uint64_t prefix = 0;
    for (size_t i = 0; i < PREFIX_BYTES && name[i] && name[i] != '@'; i++)
        prefix = prefix << 8 | (uint8_t)name[i];
    return hash_mix(prefix) % PREFIX_SLOTS;
}

static void search_table(struct search *search, const struct symbol_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        struct table_symbol symbol;
        size_t number;
        if (!symbol_table_read(table, i, &symbol) || symbol.type != STT_FUNC ||
            !search->prefixes[prefix_slot(symbol.name)] ||
            !intern_find(&search->names, symbol.name, symbol_name_length(symbol.name), &number))
            continue;
        struct candidate candidate = {{symbol.address, symbol.size, true},
                                      symbol_standing(&symbol)};
        if (candidate.standing > search->best[number].standing)
            search->best[number] = candidate;
    }
}

void elf_file_find_functions(struct elf_file *file, const char *const *names, size_t count,
                             struct elf_symbol *symbols)
{
    module_find_functions(&(struct module){.elf = file}, false, names, count, symbols);
}

/* A function that was found, and the position of its name among those that were asked for. */
struct match {
    size_t name;
    struct elf_symbol symbol;
};

typedef VEC(struct match) match_list;

static match_list search_file(struct elf_file *file, const char *const *names, size_t count)
{
    struct search search = {.best = xzalloc(count, sizeof *search.best)};
    size_t *numbers = xzalloc(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        search.prefixes[prefix_slot(names[i])] = true;
        numbers[i] = intern_add(&search.names, names[i], strlen(names[i]));
    }

    struct symbol_table tables[TABLE_COUNT];
    prefetch_tables(file, tables);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        search_table(&search, &tables[i]);

    match_list matches = {0};
    for (size_t i = 0; i < count; i++) {
        if (search.best[numbers[i]].symbol.found)
            VEC_PUSH(&matches, {i, search.best[numbers[i]].symbol});
    }
    intern_clear(&search.names);
    free(search.best);
    free(numbers);
    return matches;
}

static uint64_t hash_names(const char *const *names, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash += hash_mix(i + hash_bytes(names[i], strlen(names[i])));
    return hash;
}

static void spread(const struct match *matches, size_t count, struct elf_symbol *symbols)
{
    for (size_t i = 0; i < count; i++)
        symbols[matches[i].name] = matches[i].symbol;
}

void module_find_functions(const struct module *module, bool use_debug_files,
                           const char *const *names, size_t count, struct elf_symbol *symbols)
{
    memset(symbols, 0, count * sizeof *symbols);
    bool has_all_tables = prefetch_symbols(module, use_debug_files).state == PREFETCH_DONE;
    struct memo_key key = {MEMO_FUNCTIONS,
                           {hash_names(names, count), prefetch_debug_table(module->elf).count}};
    const struct interned *kept = elf_file_recall(module->elf, key);
    if (kept) {
        spread(kept->bytes, kept->size / sizeof(struct match), symbols);
        return;
    }
    match_list matches = search_file(module->elf, names, count);
    spread(matches.items, matches.count, symbols);
    if (has_all_tables)
        elf_file_remember(module->elf, key, matches.items, matches.count * sizeof *matches.items);
    VEC_FREE(&matches);
}
