/* .dynsym and .symtab, read in place: going through libelf costs a call or two for each symbol. */
#pragma once

#include "symbols/elf/elf_image.h"

struct symbol_table {
    const uint8_t *entries; /* Elf64_Sym, perhaps unaligned */
    size_t count;
    const char *strings; /* ends with a NUL */
    size_t strings_size;
    const uint8_t *versions; /* an Elf64_Versym for each entry, or NULL */
};

enum {
    TABLE_DYNAMIC,
    TABLE_FULL,
    TABLE_COUNT,
};

/* Finds both tables; one that is absent or damaged is empty. They last as long as the image and
 * the handle. */
void symbol_tables_find(const struct elf_image *image, Elf *elf,
                        struct symbol_table tables[TABLE_COUNT]);

/* The .symtab of any file. */
struct symbol_table symbol_table_of(Elf *elf);

struct table_symbol {
    const char *name; /* in .symtab, perhaps followed by @VERSION or @@VERSION */
    uint64_t address, size;
    uint8_t type; /* STT_FUNC... */
    bool is_local, is_hidden_version;
};

/* False unless the entry is defined in a section and has a name. */
bool symbol_table_read(const struct symbol_table *table, size_t position,
                       struct table_symbol *symbol);

/* The addresses that the entry covers. This is quicker than reading the entry. */
struct range symbol_table_code(const struct symbol_table *table, size_t position);

/* The length of the name without its version. */
size_t symbol_name_length(const char *name);

/* Ranks symbols that share a name or an address; the higher value is preferred. */
enum symbol_standing {
    STANDING_NONE,
    STANDING_LOCAL,
    STANDING_OLD_VERSION,
    STANDING_PUBLIC,
};

enum symbol_standing symbol_standing(const struct table_symbol *symbol);

/* Among aliases the lowest rank wins: public symbols first, then those with the fewest leading
 * underscores, then the shortest. So `free` beats `cfree`, `__libc_free` and `__GI___libc_free`.
 * A rank has at most 24 bits, so a value in a range index can be
 * rank << SYMBOL_POSITION_BITS | a position in a list. */
#define SYMBOL_POSITION_BITS 40
uint64_t symbol_alias_rank(const struct table_symbol *symbol);
