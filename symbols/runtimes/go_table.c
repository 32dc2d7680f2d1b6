/* The layout is that of pcHeader, moduledata, functab, _func and inlinedCall in Go's
 * runtime/symtab.go and runtime2.go. */
#include "symbols/runtimes/go_table.h"

#include "symbols/elf/cursor.h"
#include "symbols/elf/sections.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Fields of moduledata. */
#define MODULE_TEXT_AT 176
#define MODULE_FUNCTION_DATA_AT(is_1_20) ((is_1_20) ? 320 : 304)

#define FUNCTION_SIZE(is_1_20) ((is_1_20) ? 44 : 40)
#define INLINE_INDEX_TABLE 2
#define INLINE_TREE_DATA 3

#define INLINED_CALL_SIZE(is_1_20) ((is_1_20) ? 16 : 20)
#define INLINED_CALL_NAME_AT(is_1_20) ((is_1_20) ? 4 : 12)

#define NONE UINT32_MAX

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
    uint32_t files, lines; /* offsets of the pc-value tables pcfile and pcln */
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

/* In a position-independent file, a pointer's value may be stored only as the addend of a
 * relocation. Returns the addend of the relocation at `place`, or, if `place` is 0, the address of
 * the relocation with `addend`; 0 if there is none. */
static uint64_t search_relocations(Elf *elf, uint64_t place, uint64_t addend)
{
    struct section all = section_read(elf, ".rela.dyn");
    for (size_t at = 0; at + sizeof(Elf64_Rela) <= all.size; at += sizeof(Elf64_Rela)) {
        Elf64_Rela relocation;
        memcpy(&relocation, all.bytes + at, sizeof relocation);
        if (place ? relocation.r_offset == place : (uint64_t)relocation.r_addend == addend)
            return place ? (uint64_t)relocation.r_addend : relocation.r_offset;
    }
    return 0;
}

static uint64_t pointer_at(const struct elf_image *image, Elf *elf, uint64_t address)
{
    uint64_t value = 0;
    read_at(image, address, &value, sizeof value);
    return value ? value : search_relocations(elf, address, 0);
}

/* Finds the runtime's moduledata, whose first field points to the pcHeader. */
static uint64_t find_module_data(Elf *elf, uint64_t header)
{
    struct section own = section_read(elf, ".go.module"), data = section_read(elf, ".noptrdata");
    const uint8_t *found =
        data.bytes ? memmem(data.bytes, data.size, &header, sizeof header) : NULL;
    if (own.address)
        return own.address;
    return found ? data.address + (uint64_t)(found - data.bytes)
                 : search_relocations(elf, 0, header);
}

/* Finds the pcHeader. An external linker merges the pclntab into .data.rel.ro, so the sections are
 * scanned for it. */
static uint64_t find_header(const struct elf_image *image, Elf *elf, struct header *header)
{
    static const char *const SECTIONS[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        struct section section = section_read(elf, SECTIONS[i]);
        for (size_t at = 0; at < section.size; at += sizeof(uint64_t)) {
            if (read_header(image, section.address + at, header))
                return section.address + at;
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
    uint64_t module = find_module_data(elf, start);
    bool is_1_20 = header.magic == MAGIC_1_20;
    return (struct go_table){
        .image = image,
        .text = pointer_at(
            image, elf, module ? module + MODULE_TEXT_AT : start + offsetof(struct header, text)),
        .function_count = min_u64(header.function_count, UINT32_MAX),
        .names = start + header.names,
        .units = start + header.units,
        .files = start + header.files,
        .values = start + header.values,
        .functions = start + header.functions,
        .function_data =
            module ? pointer_at(image, elf, module + MODULE_FUNCTION_DATA_AT(is_1_20)) : 0,
        .is_1_20 = is_1_20,
        .quantum = header.quantum,
    };
}

static uint32_t word_at(const struct go_table *table, uint64_t address)
{
    uint32_t word = NONE;
    read_at(table->image, address, &word, sizeof word);
    return word;
}

static struct entry entry_at(const struct go_table *table, uint64_t index)
{
    struct entry entry = {0};
    read_at(table->image, table->functions + index * sizeof entry, &entry, sizeof entry);
    return entry;
}

/* Decodes a pc-value table up to an offset in the function. The table is pairs of varints: a
 * zigzag-encoded change of the value, and the length of code for which the new value holds. */
static uint32_t value_at(const struct go_table *table, uint32_t offset, uint64_t into_function)
{
    struct cursor pairs = cursor_at(table->image, table->values + offset);
    uint32_t value = NONE;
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
    return NONE;
}

/* The string at an offset in a string table; NULL if it is empty or the offset is not at its
 * start. */
static const char *string_at(const struct go_table *table, uint64_t strings, uint32_t offset)
{
    struct cursor cursor = cursor_at(table->image, strings + offset - (offset > 0));
    bool starts = offset == 0 || CURSOR_READ(&cursor, uint8_t) == 0;
    const char *text = cursor_string(&cursor);
    return starts && text[0] ? text : NULL;
}

static struct source_line line_at(const struct go_table *table, const struct function *function,
                                  const char *name, uint64_t into)
{
    uint32_t file = value_at(table, function->files, into),
             line = value_at(table, function->lines, into);
    const char *path =
        file == NONE || line == NONE
            ? NULL
            : string_at(
                  table, table->files,
                  word_at(table, table->units + ((uint64_t)function->unit + file) * sizeof file));
    return (struct source_line){name, name, path ? path : "", path ? line : 0, 0};
}

/* Symbolizes offset `into` of the function whose _func is at `at`. A _func is followed by the
 * offsets of its pcdata tables, and then by those of its funcdata. */
static size_t describe(const struct go_table *table, uint64_t at, const struct function *function,
                       uint64_t into, struct source_line *lines)
{
    const char *name = string_at(table, table->names, function->name);
    uint64_t offsets = at + FUNCTION_SIZE(table->is_1_20);
    uint32_t indices = function->value_count > INLINE_INDEX_TABLE
                           ? word_at(table, offsets + INLINE_INDEX_TABLE * sizeof indices)
                           : 0;
    uint64_t tree = table->function_data +
                    word_at(table, offsets + ((uint64_t)function->value_count + INLINE_TREE_DATA) *
                                                 sizeof indices);
    if (!name)
        return 0;
    for (size_t count = 0; count < NAMER_MAX_LINES; count++) {
        uint32_t index = value_at(table, indices, into);
        if (index == NONE) {
            lines[count] = line_at(table, function, name, into);
            return count + 1;
        }
        uint64_t call = tree + (uint64_t)index * INLINED_CALL_SIZE(table->is_1_20) +
                        INLINED_CALL_NAME_AT(table->is_1_20);
        const char *callee = string_at(table, table->names, word_at(table, call));
        if (!callee || !table->function_data)
            break;
        lines[count] = line_at(table, function, callee, into);
        into = word_at(table, call + sizeof index); /* parentPc, whose line is the call site */
    }
    lines[0] = (struct source_line){name, name, "", 0, 0};
    return 1;
}

size_t go_table_describe(const struct go_table *table, uint64_t address,
                         struct source_line lines[NAMER_MAX_LINES])
{
    uint64_t offset = address - table->text, low = 0, high = table->function_count;
    if (!high || offset < entry_at(table, 0).code || offset >= entry_at(table, high).code)
        return 0;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        *(entry_at(table, middle).code <= offset ? &low : &high) = middle;
    }
    struct function function;
    uint64_t at = table->functions + entry_at(table, low).function;
    return read_at(table->image, at, &function, sizeof function)
               ? describe(table, at, &function, offset - function.code, lines)
               : 0;
}
