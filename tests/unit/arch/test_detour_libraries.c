/* Relocates the entry of every function that real allocators export, and compares objdump's
 * disassembly of each detour with that of the displaced bytes. */
#include <errno.h>

#include "arch/instruction.h"
#include "compare_detour.h"
#include "library.h"

#define LOAD_BIAS UINT64_C(0x7f0000000000)
#define DETOUR_ADDRESS (LOAD_BIAS - align_up(0x12345, INSTRUCTION_ALIGNMENT))
#define WINDOW 64

static const char *const MALLOC_FAMILY[] = {
    "malloc",        "calloc",   "realloc", "reallocarray", "posix_memalign",
    "aligned_alloc", "memalign", "valloc",  "pvalloc",      "free",
};

struct batch {
    size_t length;
    VEC(struct relocated) relocated;
    VEC(uint8_t) bytes;
    size_t refused, family;
    char family_refused[256]; /* names, each followed by a space */
};

static size_t append(struct batch *batch, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        VEC_PUSH(&batch->bytes, bytes[i]);
    return batch->bytes.count - size;
}

static bool in_malloc_family(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(MALLOC_FAMILY); i++) {
        if (strcmp(name, MALLOC_FAMILY[i]) == 0)
            return true;
    }
    return false;
}

static void relocate(struct batch *batch, const char *name, struct code code)
{
    struct relocated one = {.name = name};
    struct failure why = {0};
    code = code_skip(code, code_landing_pad(code));
    int result = detour_build(code, batch->length, DETOUR_ADDRESS, &one.detour, &why);
    batch->family += in_malloc_family(name);
    if (result == 0) {
        one.original_at = append(batch, code.bytes, one.detour.displaced);
        one.detour_at = append(batch, one.detour.bytes, one.detour.size);
        VEC_PUSH(&batch->relocated, one);
        return;
    }
    assert_int_equal(result, -ENOTSUP);
    assert_true(strlen(why.cause) > 0);
    batch->refused++;
    if (in_malloc_family(name)) {
        size_t used = strlen(batch->family_refused);
        snprintf(batch->family_refused + used, sizeof batch->family_refused - used, "%s ", name);
        print_message("%s: %s\n", name, why.cause);
    }
}

static void relocate_exports(struct batch *batch, const uint8_t *file)
{
    const Elf64_Ehdr *header = (const void *)file;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff), *table = sections;
    while (table->sh_type != SHT_DYNSYM)
        table++;
    const char *names = (const char *)file + sections[table->sh_link].sh_offset;
    const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);

    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        int type = ELF64_ST_TYPE(symbols[i].st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbols[i].st_shndx == SHN_UNDEF)
            continue;
        const Elf64_Shdr *text = &sections[symbols[i].st_shndx];
        uint64_t at = symbols[i].st_value - text->sh_addr;
        relocate(batch, names + symbols[i].st_name,
                 (struct code){LOAD_BIAS + symbols[i].st_value, file + text->sh_offset + at,
                               min_u64(WINDOW, text->sh_size - at)});
    }
}

static void check_length(const struct library *library, size_t length)
{
    struct batch batch = {.length = length};
    relocate_exports(&batch, library->file);
    listing lines = objdump(batch.bytes.items, batch.bytes.count);
    VEC_PUSH(&lines, {.offset = batch.bytes.count});
    const struct listed *line = lines.items;
    VEC_EACH (one, &batch.relocated) {
        EXPECT(one, one->detour.displaced >= length);
        line = compare(one, line);
    }

    print_message("%zu bytes: %zu relocated, %zu refused\n", length, batch.relocated.count,
                  batch.refused);
    assert_true(batch.refused * 10 < batch.relocated.count);
    assert_true(batch.family >= 8);
    assert_string_equal(batch.family_refused, "");
    VEC_FREE(&lines);
    VEC_FREE(&batch.bytes);
    VEC_FREE(&batch.relocated);
}

static void check_library(const char *name)
{
    static const size_t LENGTHS[] = {DISPLACED_LENGTHS};
    struct library library = library_open(name);
    for (size_t i = 0; i < COUNT_OF(LENGTHS); i++)
        check_length(&library, LENGTHS[i]);
    library_close(&library);
}

static void test_libc_entries_are_relocated_or_refused(void **state)
{
    (void)state;
    check_library("libc.so.6");
}

static void test_jemalloc_entries_are_relocated_or_refused(void **state)
{
    (void)state;
    check_library("libjemalloc.so.2");
}

static void test_tcmalloc_entries_are_relocated_or_refused(void **state)
{
    (void)state;
    check_library("libtcmalloc_minimal.so.4");
    check_library("libtcmalloc.so.4");
}

static void test_mimalloc_entries_are_relocated_or_refused(void **state)
{
    (void)state;
    check_library("libmimalloc.so.2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_libc_entries_are_relocated_or_refused),
        cmocka_unit_test(test_jemalloc_entries_are_relocated_or_refused),
        cmocka_unit_test(test_tcmalloc_entries_are_relocated_or_refused),
        cmocka_unit_test(test_mimalloc_entries_are_relocated_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
