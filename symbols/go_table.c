/* The layout is that of pcHeader, functab and _func in Go's runtime/symtab.go and runtime2.go. */
#include "symbols/go_table.h"

#include "symbols/cursor.h"
#include "symbols/sections.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Of the field `text` in the runtime's moduledata, for versions whose header lacks it. */
#define MODULE_TEXT_AT 176

struct header {
    uint32_t magic;
    uint8_t padding[2], quantum, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, values, functions; /* offsets from the header */
};

struct entry {
    uint32_t code, function;
};

struct function {
    uint32_t code, name;
    uint32_t unused[3];
    uint32_t files, lines; /* offsets of tables of values */
    uint32_t value_count, unit;
};

static bool read_at(const struct elf_image *image, uint64_t address, void *value, size_t size)
{
    struct cursor cursor = cursor_at(image, address);
    const uint8_t *bytes = cursor_take(&cursor, size);
    return bytes && memcpy(value, bytes, size);
}

static bool read_header(const struct elf_image *image, uint64_t address, struct header *header)
{
    return read_at(image, address, header, sizeof *header) &&
           (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->padding[0] &&
           !header->padding[1] && header->pointer_size == sizeof(uint64_t) && header->quantum &&
           header->names >= sizeof *header && header->names < header->functions;
}

/* In a position-independent file it may be only in a relocation. */
static uint64_t pointer_at(const struct elf_image *image, Elf *elf, uint64_t address)
{
    uint64_t value = 0;
    read_at(image, address, &value, sizeof value);
    struct section relocations = section_read(elf, ".rela.dyn");
    for (size_t at = 0; !value && at + sizeof(Elf64_Rela) <= relocations.size;
         at += sizeof(Elf64_Rela)) {
        Elf64_Rela relocation;
        memcpy(&relocation, relocations.bytes + at, sizeof relocation);
        value = relocation.r_offset == address ? (uint64_t)relocation.r_addend : 0;
    }
    return value;
}

/* An external linker merges it into the last of these. */
static uint64_t find_header(const struct elf_image *image, Elf *elf, struct header *header)
{
    static const char *const HOMES[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < COUNT_OF(HOMES); i++) {
        struct section home = section_read(elf, HOMES[i]);
        for (size_t at = 0; at < home.size; at += sizeof(uint64_t)) {
            if (read_header(image, home.address + at, header))
                return home.address + at;
        }
    }
    return 0;
}

struct go_table go_table_find(const struct elf_image *image, Elf *elf)
{
    struct header header = {0};
    uint64_t start = image->is_go ? find_header(image, elf, &header) : 0;
    if (!start)
        return (struct go_table){0};
    uint64_t text = pointer_at(image, elf, start + offsetof(struct header, text));
    if (!text)
        text = pointer_at(image, elf, section_read(elf, ".go.module").address + MODULE_TEXT_AT);
    return (struct go_table){image,
                             text,
                             min_u64(header.function_count, UINT32_MAX),
                             start + header.names,
                             start + header.units,
                             start + header.files,
                             start + header.values,
                             start + header.functions,
                             header.quantum};
}

static struct entry entry_at(const struct go_table *table, uint64_t index)
{
    struct entry entry = {0};
    read_at(table->image, table->functions + index * sizeof entry, &entry, sizeof entry);
    return entry;
}

/* A table of values is pairs of varints: a zigzag change of the value, and how far that holds. */
static uint32_t value_at(const struct go_table *table, uint32_t offset, uint64_t into_function)
{
    struct cursor pairs = cursor_at(table->image, table->values + offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; offset && !pairs.failed;) {
        uint32_t change = (uint32_t)cursor_leb128(&pairs, false);
        uint64_t length = cursor_leb128(&pairs, false) * table->quantum;
        if ((change == 0 && end > 0) || length == 0)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += length;
        if (into_function < end)
            return value;
    }
    return UINT32_MAX;
}

static const char *string_at(const struct go_table *table, uint64_t address)
{
    struct cursor cursor = cursor_at(table->image, address);
    const char *text = cursor_string(&cursor);
    return text[0] ? text : NULL;
}

struct go_place go_table_describe(const struct go_table *table, uint64_t address)
{
    struct go_place place = {0};
    uint64_t offset = address - table->text, low = 0, high = table->function_count;
    if (!high || offset < entry_at(table, 0).code || offset >= entry_at(table, high).code)
        return place;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        *(entry_at(table, middle).code <= offset ? &low : &high) = middle;
    }
    struct function function;
    if (!read_at(table->image, table->functions + entry_at(table, low).function, &function,
                 sizeof function))
        return place;
    place.function = string_at(table, table->names + function.name);

    uint32_t file = value_at(table, function.files, offset - function.code), name;
    uint32_t line = value_at(table, function.lines, offset - function.code);
    if (file != UINT32_MAX && line != UINT32_MAX &&
        read_at(table->image, table->units + ((uint64_t)function.unit + file) * sizeof name, &name,
                sizeof name) &&
        name != UINT32_MAX) {
        place.file = string_at(table, table->files + name);
        place.line = line;
    }
    return place;
}
