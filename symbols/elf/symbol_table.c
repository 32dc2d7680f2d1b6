#include "symbols/elf/symbol_table.h"

#include "symbols/elf/cursor.h"
#include "symbols/elf/dynamic.h"

#define VERSION_HIDDEN 0x8000

static void set_strings(struct symbol_table *table, const uint8_t *bytes, size_t size)
{
    const uint8_t *last_nul = bytes ? memrchr(bytes, 0, size) : NULL;
    table->strings = (const char *)bytes;
    table->strings_size = last_nul ? (size_t)(last_nul - bytes) + 1 : 0;
}

static const uint8_t *section_bytes(Elf_Scn *section, size_t *size)
{
    Elf_Data *data = elf_rawdata(section, NULL);
    *size = data && data->d_buf ? data->d_size : 0;
    return *size ? data->d_buf : NULL;
}

/* The first section of a type; or NULL, which libelf treats as an empty section. */
static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    while ((section = elf_nextscn(elf, section))) {
        if (gelf_getshdr(section, header) && header->sh_type == type)
            break;
    }
    return section;
}

static struct symbol_table table_from_section(Elf *elf, uint32_t type)
{
    struct symbol_table table = {0};
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf, type, &header);
    if (!section)
        return table;

    size_t size;
    table.entries = section_bytes(section, &size);
    table.count = size / sizeof(Elf64_Sym);
    const uint8_t *strings = section_bytes(elf_getscn(elf, header.sh_link), &size);
    set_strings(&table, strings, size);
    if (type == SHT_DYNSYM) {
        const uint8_t *versions = section_bytes(find_section(elf, SHT_GNU_versym, &header), &size);
        if (size / sizeof(Elf64_Versym) >= table.count)
            table.versions = versions;
    }
    return table;
}

/* A cursor at the address that a tag of PT_DYNAMIC gives; a failed one if the tag is absent. */
static struct cursor follow_tag(const struct elf_image *image, int64_t tag)
{
    uint64_t address;
    if (!dynamic_find(image, tag, &address))
        return (struct cursor){.failed = true};
    return cursor_at(image, address);
}

/* Counts the symbols of a DT_GNU_HASH table: the last one ends the chain with the highest start
 * index. */
static size_t count_by_gnu_hash(struct cursor hash)
{
    uint32_t buckets = CURSOR_READ(&hash, uint32_t);
    uint32_t first_hashed = CURSOR_READ(&hash, uint32_t);
    uint32_t filter_words = CURSOR_READ(&hash, uint32_t);
    cursor_take(&hash, sizeof(uint32_t) + filter_words * sizeof(uint64_t));

    uint64_t last = 0;
    for (uint32_t i = 0; i < buckets && !hash.failed; i++)
        last = max_u64(last, CURSOR_READ(&hash, uint32_t));
    if (last < first_hashed)
        return 0;
    cursor_take(&hash, (last - first_hashed) * sizeof(uint32_t));
    while (!hash.failed && !(CURSOR_READ(&hash, uint32_t) & 1))
        last++;
    return hash.failed ? 0 : last + 1;
}

/* No dynamic tag gives the number of symbols, but DT_HASH and DT_GNU_HASH each imply it. */
static size_t count_dynamic_symbols(const struct elf_image *image)
{
    struct cursor hash = follow_tag(image, DT_HASH);
    cursor_take(&hash, sizeof(uint32_t));
    uint32_t chains = CURSOR_READ(&hash, uint32_t);
    return hash.failed ? count_by_gnu_hash(follow_tag(image, DT_GNU_HASH)) : chains;
}

static struct symbol_table table_from_dynamic_segment(const struct elf_image *image)
{
    struct cursor entries = follow_tag(image, DT_SYMTAB);
    struct cursor strings = follow_tag(image, DT_STRTAB);
    struct cursor versions = follow_tag(image, DT_VERSYM);
    struct symbol_table table = {
        .entries = entries.bytes,
        .count = min_u64(count_dynamic_symbols(image), entries.left / sizeof(Elf64_Sym)),
    };
    set_strings(&table, strings.bytes, strings.left);
    table.versions = cursor_take(&versions, table.count * sizeof(Elf64_Versym));
    return table;
}

struct symbol_table symbol_table_of(Elf *elf)
{
    return table_from_section(elf, SHT_SYMTAB);
}

void symbol_tables_find(const struct elf_image *image, Elf *elf,
                        struct symbol_table tables[TABLE_COUNT])
{
    tables[TABLE_FULL] = symbol_table_of(elf);
    tables[TABLE_DYNAMIC] = table_from_section(elf, SHT_DYNSYM);
    if (tables[TABLE_DYNAMIC].count == 0 || tables[TABLE_DYNAMIC].strings_size == 0)
        tables[TABLE_DYNAMIC] = table_from_dynamic_segment(image);
}

bool symbol_table_read(const struct symbol_table *table, size_t position,
                       struct table_symbol *symbol)
{
    Elf64_Sym entry;
    memcpy(&entry, table->entries + position * sizeof entry, sizeof entry);
    if (entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS || entry.st_name == 0 ||
        entry.st_name >= table->strings_size)
        return false;

    Elf64_Versym version = 0;
    if (table->versions)
        memcpy(&version, table->versions + position * sizeof version, sizeof version);
    *symbol = (struct table_symbol){
        .name = table->strings + entry.st_name,
        .address = entry.st_value,
        .size = entry.st_size,
        .type = ELF64_ST_TYPE(entry.st_info),
        .is_local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL,
        .is_hidden_version = version & VERSION_HIDDEN,
    };
    return true;
}

struct range symbol_table_code(const struct symbol_table *table, size_t position)
{
    Elf64_Sym entry;
    memcpy(&entry, table->entries + position * sizeof entry, sizeof entry);
    return (struct range){entry.st_value, entry.st_value + entry.st_size};
}

size_t symbol_name_length(const char *name)
{
    return (size_t)(strchrnul(name, '@') - name);
}

enum symbol_standing symbol_standing(const struct table_symbol *symbol)
{
    if (symbol->is_local)
        return STANDING_LOCAL;
    const char *version = strchr(symbol->name, '@');
    bool is_old = symbol->is_hidden_version || (version && version[1] != '@');
    return is_old ? STANDING_OLD_VERSION : STANDING_PUBLIC;
}

uint64_t symbol_alias_rank(const struct table_symbol *symbol)
{
    uint64_t standing = STANDING_PUBLIC - symbol_standing(symbol);
    uint64_t underscores = min_u64(strspn(symbol->name, "_"), UINT8_MAX);
    uint64_t length = min_u64(symbol_name_length(symbol->name), UINT8_MAX);
    return standing << 16 | underscores << 8 | length;
}
