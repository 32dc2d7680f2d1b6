#include "base/hash.h"
#include "symbols/elf/sections.h"
#include "symbols/runtimes/go_table.h"

#include "fixture.h"

static size_t count_named(const struct elf_image *image, Elf *elf, struct section text)
{
    struct go_table table = go_table_find(image, elf);
    struct source_line lines[NAMER_MAX_LINES];
    size_t named = 0;
    for (size_t at = 0; at < text.size; at += text.size / 500) {
        size_t count = go_table_describe(&table, text.address + at, lines);
        for (size_t i = 0; i < count; i++)
            assert_true(strlen(lines[i].function) + strlen(lines[i].file) > 0);
        named += count > 0;
    }
    return named;
}

static void test_damaged_table_costs_only_names(void **state)
{
    (void)state;
    fixture_run("go build -o built -ldflags='-s -w' '" TESTS_DIR "/targets/cgo_cache.go'");
    struct elf_file *file = fixture_open("built");
    Elf *elf = file->elf;
    struct section text = section_read(elf, ".text"), table = section_read(elf, ".gopclntab");
    assert_true(count_named(&file->image, elf, text) > 450);

    struct elf_image damaged = file->image;
    uint8_t *bytes = xcopy(damaged.bytes, damaged.size);
    size_t start = (size_t)(table.bytes - damaged.bytes), named = 0;
    damaged.bytes = bytes;
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        memcpy(bytes + start, table.bytes, table.size);
        for (size_t i = 0; i < 10 * round; i++)
            bytes[start + random_next(&seed) % (i == 0 && round % 2 ? 72 : table.size)] ^=
                (uint8_t)seed;
        named += count_named(&damaged, elf, text);
    }
    assert_in_range(named, 300 * 100, 300 * 500);
    free(bytes);
    elf_file_destroy(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_damaged_table_costs_only_names)};
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
