#include "symbols/variables.h"

#include "symbols/dwarf/dwarf_members.h"
#include "symbols/runtimes/demangle.h"

struct variables {
    struct names *names;
    const struct symbol_table *table;
    struct range_index by_address;
    struct dwarf_variables *types; /* NULL until a member is asked for */
};

struct variables *variables_create(struct names *names)
{
    struct variables *variables = xzalloc(1, sizeof *variables);
    const struct symbol_table *tables = names->symbols.tables;
    variables->names = names;
    variables->table = &tables[tables[TABLE_FULL].count ? TABLE_FULL : TABLE_DYNAMIC];
    for (size_t i = 0; i < variables->table->count; i++) {
        struct table_symbol symbol;
        if (symbol_table_read(variables->table, i, &symbol) && symbol.type == STT_OBJECT)
            range_index_add(&variables->by_address, symbol_table_code(variables->table, i),
                            symbol_alias_rank(&symbol) << SYMBOL_POSITION_BITS | i);
    }
    range_index_seal(&variables->by_address);
    return variables;
}

void variables_destroy(struct variables *variables)
{
    if (!variables)
        return;
    range_index_release(&variables->by_address);
    dwarf_variables_destroy(variables->types);
    free(variables);
}

static bool find_symbol(const struct variables *variables, uint64_t address,
                        struct table_symbol *symbol)
{
    uint64_t value;
    return range_index_find(&variables->by_address, address, &value) &&
           symbol_table_read(variables->table, value % (UINT64_C(1) << SYMBOL_POSITION_BITS),
                             symbol);
}

bool variables_find(struct variables *variables, uint64_t address, struct range *extent)
{
    struct table_symbol symbol;
    if (!find_symbol(variables, address, &symbol))
        return false;
    *extent = (struct range){symbol.address, symbol.address + symbol.size};
    return true;
}

/* Compilers make local names unique with ".0", ".lto_priv.0" or ".llvm.123". Other dots belong to
 * the name, as in Go's "main.cache" and in clang's "function.variable". */
static void drop_unique_suffixes(char *name)
{
    for (char *dot; (dot = strrchr(name, '.')) && dot > name; *dot = '\0') {
        bool is_number = dot[1 + strspn(dot + 1, "0123456789")] == '\0';
        if (!is_number && strcmp(dot, ".lto_priv") != 0 && strcmp(dot, ".llvm") != 0 &&
            strcmp(dot, ".__uniq") != 0)
            break;
    }
}

/* A variable inherits the tags of its type, so every std::string has "[abi:cxx11]". */
static void drop_abi_tags(char *name)
{
    for (char *start, *end; (start = strstr(name, "[abi:")) && (end = strchr(start, ']'));)
        memmove(start, end + 1, strlen(end + 1) + 1);
}

char *variables_name(struct variables *variables, uint64_t address)
{
    struct table_symbol symbol;
    if (!find_symbol(variables, address, &symbol))
        return NULL;
    char *plain = xstring(symbol.name);
    plain[symbol_name_length(plain)] = '\0';
    drop_unique_suffixes(plain);
    char *demangled = demangle(plain);
    if (!demangled)
        return plain;
    free(plain);
    drop_abi_tags(demangled);
    return demangled;
}

char *variables_member(struct variables *variables, uint64_t address)
{
    struct range extent;
    /* Without `scopes` the DWARF may refer to a supplementary file that we did not find. */
    if (!variables->names->scopes || !variables_find(variables, address, &extent) ||
        range_size(extent) <= sizeof(uint64_t))
        return NULL;
    if (!variables->types)
        variables->types = dwarf_variables_create(variables->names->dwarf);
    return dwarf_members_describe(variables->types, extent, address);
}
