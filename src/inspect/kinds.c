#include "inspect/kinds.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "inspect/byte_vector.h"
#include "symbols/runtimes/demangle.h"

#define SMALLEST_TABLE 256
#define FEWEST_TABLE_ENTRIES 8
#define LONGEST_CLASS_NAME 4096
/* Sizes always find an id: they are rounded to fewer than a thousand. */
#define MOST_CLASSES 60000

#define TABLE_KIND 2
#define NOT_A_CLASS UINT16_MAX

static kind_id add_kind(struct kinds *kinds, enum kind_class class, const char *name)
{
    char *key = xformat("%c%s", '0' + class, name);
    size_t id = intern_add(&kinds->names, key, strlen(key));
    free(key);
    return (kind_id)id;
}

void kinds_init(struct kinds *kinds, struct module_images *images, struct reader *reader)
{
    *kinds =
        (struct kinds){images, reader, .by_vtable = MAP_OF(kind_id), .by_size = MAP_OF(kind_id)};
    add_kind(kinds, KIND_BY_SIZE, "block");
    add_kind(kinds, KIND_TEXT, "text");
    add_kind(kinds, KIND_TABLE, "table of pointers");
    address_filter_init(&kinds->modules, &(struct maps){0});
    VEC_EACH (image, &images->list)
        address_filter_add(&kinds->modules, image->range);
}

void kinds_release(struct kinds *kinds)
{
    intern_clear(&kinds->names);
    map_clear(&kinds->by_vtable);
    map_clear(&kinds->by_size);
    address_filter_release(&kinds->modules);
}

/* To two digits in its unit, so that buffers of nearly one size are of one kind. */
static double round_size(uint64_t size)
{
    double unit = 1;
    while ((double)size >= 1024 * unit)
        unit *= 1024;
    double figure = (double)size / unit, step = figure < 10 ? 0.1 : figure < 100 ? 1 : 10;
    return unit > 1 ? round(figure / step) * step * unit : figure;
}

kind_id kinds_by_size(struct kinds *kinds, uint64_t size)
{
    size_t words = size / sizeof(uint64_t);
    kind_id *known = words < COUNT_OF(kinds->by_small_size) ? &kinds->by_small_size[words]
                                                            : map_insert(&kinds->by_size, size);
    if (!*known) {
        char *name = xformat("%s block", units_size(round_size(size)).text);
        *known = add_kind(kinds, KIND_BY_SIZE, name);
        free(name);
    }
    return *known;
}

/* A type_info has a vtable of its own, and then a pointer to the mangled name. */
static char *name_from_type_info(struct kinds *kinds, uint64_t type_info)
{
    if (!module_images_find(kinds->images,
                            module_images_word(kinds->images, kinds->reader, type_info)))
        return NULL;
    uint64_t name_at = module_images_word(kinds->images, kinds->reader, type_info + sizeof name_at);
    size_t available;
    const uint8_t *bytes = module_images_bytes(kinds->images, name_at, &available);
    if (!bytes || !memchr(bytes, 0, min_u64(available, LONGEST_CLASS_NAME)))
        return NULL;
    char *mangled = strndup((const char *)bytes, LONGEST_CLASS_NAME);
    char *name = mangled ? demangle_type(mangled) : NULL;
    free(mangled);
    return name;
}

/* For a program that was built without RTTI. */
static char *name_from_symbol(struct kinds *kinds, struct module_image *image, uint64_t vtable)
{
    static const char PREFIX[] = "vtable for ";
    struct variables *variables = module_images_variables(kinds->images, image, USE_SYMBOL_TABLES);
    char *symbol = variables_name(variables, vtable - image->module->bias);
    char *name =
        symbol && text_starts_with(symbol, PREFIX) ? xstring(symbol + strlen(PREFIX)) : NULL;
    free(symbol);
    return name;
}

/* In the Itanium ABI an object's first word points into a vtable, just after the offset to the
 * object's start, which is 0 here, and the pointer to its type_info. */
static kind_id find_class(struct kinds *kinds, struct module_image *image, uint64_t vtable)
{
    struct module_images *images = kinds->images;
    if (kinds_count(kinds) >= MOST_CLASSES ||
        module_images_word(images, kinds->reader, vtable - 2 * sizeof vtable))
        return NOT_A_CLASS;
    uint64_t type_info = module_images_word(images, kinds->reader, vtable - sizeof vtable);
    bool has_function =
        module_images_find(images, module_images_word(images, kinds->reader, vtable));
    char *name = type_info      ? name_from_type_info(kinds, type_info)
                 : has_function ? name_from_symbol(kinds, image, vtable)
                                : NULL;
    kind_id kind = name ? add_kind(kinds, KIND_OBJECT, name) : NOT_A_CLASS;
    free(name);
    return kind;
}

static kind_id class_of(struct kinds *kinds, uint64_t word)
{
    struct module_image *image = word % sizeof word ? NULL : kinds_module_at(kinds, word);
    if (!image)
        return NOT_A_CLASS;
    const kind_id *known = map_find(&kinds->by_vtable, word);
    if (known)
        return *known;
    kind_id kind = find_class(kinds, image, word);
    return *(kind_id *)map_insert(&kinds->by_vtable, word) = kind;
}

size_t kinds_text_length(const uint64_t *words, size_t size)
{
    for (size_t length = 0; length < size; length += sizeof *words) {
        byte_vector bytes = (byte_vector)*words++;
        uint64_t others = ~(uint64_t)((bytes - ' ' < 0x7f - ' ') | (bytes - '\t' <= '\r' - '\t'));
        if (others)
            return min_u64(length + (size_t)__builtin_ctzll(others) / 8, size);
    }
    return size;
}

bool kinds_may_start_text(const struct kinds *kinds, const struct address_filter *filter,
                          uint64_t word)
{
    size_t length = kinds_text_length(&word, sizeof word);
    if (!length || word > ADDRESS_MASK)
        return length;
    return !kinds_module_at(kinds, word) &&
           (!address_filter_passes(filter, word) || word >> 8 * length);
}

/* A string may have a header of a few bytes, as those of Redis do, and a long one may have a larger
 * header, as those of Python do. A struct that starts with a name is told by its pointers. */
static bool is_text(const struct address_filter *filter, const uint64_t *head, size_t words)
{
    const size_t run = 16 * sizeof *head;
    if (words >= 32 && kinds_text_length(head + 12, run) == run)
        return true;
    size_t size = min_u64(words, 4) * sizeof *head, length = kinds_text_length(head, size);
    bool is_short = length >= 3 && length < size && ((const uint8_t *)head)[length] == 0;
    bool has_header =
        words >= 3 && kinds_text_length(head + 1, 2 * sizeof *head) == 2 * sizeof *head;
    if (!is_short && length < sizeof *head && !has_header)
        return false;
    for (size_t i = 0; i < min_u64(words, 8); i++) {
        if (address_filter_is_pointer(filter, head[i]))
            return false;
    }
    return true;
}

static bool is_table(const struct address_filter *filter, const uint64_t *head, size_t words)
{
    size_t pointers = 0;
    for (size_t i = 0; i < words; i++) {
        if (head[i] && !address_filter_is_pointer(filter, head[i]))
            return false;
        pointers += head[i] != 0;
    }
    return pointers >= FEWEST_TABLE_ENTRIES;
}

kind_id kinds_classify(struct kinds *kinds, const struct address_filter *filter,
                       const uint64_t *head, uint64_t size)
{
    size_t words = min_u64(size, KIND_HEAD_BYTES) / sizeof *head;
    kind_id class = words ? class_of(kinds, head[0]) : NOT_A_CLASS;
    if (class != NOT_A_CLASS)
        return class;
    if (is_text(filter, head, words))
        return TEXT_KIND;
    /* The last word is often the allocator's padding. */
    if (size >= SMALLEST_TABLE && is_table(filter, head, words - 1))
        return TABLE_KIND;
    return kinds_by_size(kinds, size);
}

struct kind_count kinds_describe(const struct kinds *kinds, kind_id kind, struct block_count count,
                                 struct heap_findings *findings)
{
    const char *key = kinds->names.entries.items[kind].bytes;
    return (struct kind_count){heap_findings_name(findings, key + 1), key[0] - '0', count};
}
