#include "symbols/elf/linkage.h"

#include "base/hash.h"
#include "symbols/elf/cursor.h"
#include "symbols/elf/dynamic.h"
#include "symbols/elf/symbol_table.h"

/* The value of a tag of PT_DYNAMIC, or 0. */
static uint64_t dynamic_value(const struct elf_image *image, int64_t tag)
{
    uint64_t value;
    return dynamic_find(image, tag, &value) ? value : 0;
}

/* Searches from the end: linkers put the many relocations that have no symbol first. */
static bool search_relocations(const struct elf_image *image, int64_t table_tag, int64_t size_tag,
                               uint64_t address, Elf64_Rela *found)
{
    struct cursor table = cursor_at(image, dynamic_value(image, table_tag));
    size_t size = table.failed ? 0 : min_u64(dynamic_value(image, size_tag), table.left);
    for (size_t i = size / sizeof *found; i-- > 0;) {
        memcpy(found, table.bytes + i * sizeof *found, sizeof *found);
        if (found->r_offset == address)
            return true;
    }
    return false;
}

static bool find_relocation(struct elf_file *file, uint64_t address, Elf64_Rela *entry)
{
    struct memo_key key = {MEMO_RELOCATION, {address}};
    struct {
        bool is_found;
        Elf64_Rela entry;
    } result = {0};
    if (!elf_file_recall_into(file, key, &result, sizeof result)) {
        result.is_found =
            search_relocations(&file->image, DT_JMPREL, DT_PLTRELSZ, address, &result.entry) ||
            search_relocations(&file->image, DT_RELA, DT_RELASZ, address, &result.entry);
        elf_file_remember(file, key, &result, sizeof result);
    }
    *entry = result.entry;
    return result.is_found;
}

/* Unlike symbol_table_read(), this also reads an undefined symbol. */
static Elf64_Sym entry_at(const struct symbol_table *table, size_t position)
{
    Elf64_Sym entry = {0};
    if (position < table->count)
        memcpy(&entry, table->entries + position * sizeof entry, sizeof entry);
    return entry;
}

static struct symbol_table dynamic_symbols(struct elf_file *file)
{
    struct symbol_table tables[TABLE_COUNT];
    symbol_tables_find(&file->image, file->elf, tables);
    return tables[TABLE_DYNAMIC];
}

bool elf_file_find_relocation(struct elf_file *file, uint64_t address,
                              struct elf_relocation *relocation)
{
    Elf64_Rela entry;
    if (!find_relocation(file, address, &entry))
        return false;
    struct symbol_table table = dynamic_symbols(file);
    Elf64_Sym symbol = entry_at(&table, ELF64_R_SYM(entry.r_info));
    bool has_name = symbol.st_name && symbol.st_name < table.strings_size;
    *relocation = (struct elf_relocation){
        .symbol = has_name ? table.strings + symbol.st_name : NULL,
        .is_weak = ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
        .addend = (uint64_t)entry.r_addend,
    };
    return true;
}

/* The position of a defined symbol, or the table's count. */
static size_t find_position(const struct symbol_table *table, const char *name)
{
    size_t position = 0;
    struct table_symbol symbol;
    while (position < table->count &&
           !(symbol_table_read(table, position, &symbol) && strcmp(symbol.name, name) == 0))
        position++;
    return position;
}

bool elf_file_find_export(struct elf_file *file, const char *name, struct elf_export *export)
{
    struct symbol_table table = dynamic_symbols(file);
    struct memo_key key = {MEMO_EXPORT, {hash_bytes(name, strlen(name))}};
    size_t position;
    if (!elf_file_recall_into(file, key, &position, sizeof position)) {
        position = find_position(&table, name);
        elf_file_remember(file, key, &position, sizeof position);
    }
    struct table_symbol symbol;
    if (position >= table.count || !symbol_table_read(&table, position, &symbol))
        return false;
    *export = (struct elf_export){symbol.name, symbol.type == STT_GNU_IFUNC ? 0 : symbol.address};
    return true;
}

void elf_file_list_public_functions(struct elf_file *file,
                                    bool (*wanted)(const void *context, const char *name),
                                    const void *context, elf_export_list *functions)
{
    struct symbol_table tables[TABLE_COUNT];
    symbol_tables_find(&file->image, file->elf, tables);
    const struct symbol_table *table =
        &tables[tables[TABLE_FULL].count ? TABLE_FULL : TABLE_DYNAMIC];
    for (size_t i = 0; i < table->count; i++) {
        struct table_symbol symbol;
        if (symbol_table_read(table, i, &symbol) && symbol.type == STT_FUNC && !symbol.is_local &&
            ELF64_ST_VISIBILITY(entry_at(table, i).st_other) != STV_HIDDEN &&
            wanted(context, symbol.name))
            VEC_PUSH(functions, {symbol.name, symbol.address});
    }
}
