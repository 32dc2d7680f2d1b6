#include "base/hash.h"
#include "fixture.h"
#include "symbols/dwarf/debug_frame.h"
#include "symbols/elf/symbol_index.h"
#include "symbols/namer.h"

#define BIAS UINT64_C(0x7f0000000000)

struct naming {
    struct module module;
    struct namer *namer;
    struct source_line lines[NAMER_MAX_LINES];
};

static struct naming naming_start(struct elf_file *file)
{
    return (struct naming){.module = {.elf = file, .bias = BIAS}, .namer = namer_create()};
}

static void naming_end(struct naming *naming)
{
    namer_destroy(naming->namer);
    elf_file_destroy(naming->module.elf);
}

static size_t describe(struct naming *naming, uint64_t address)
{
    return namer_describe(naming->namer, &naming->module, BIAS + address, naming->lines);
}

static uint64_t address_of(struct naming *naming, const char *name)
{
    struct elf_symbol function = fixture_function(naming->module.elf, name);
    assert_true(function.found);
    return function.address;
}

static uint32_t line_marked(const char *path, const char *function, const char *verb)
{
    size_t size;
    char *text = (char *)fixture_read(path, &size);
    char *mark = xformat("/* %s %s */", function, verb);
    const char *found = strstr(text, mark);
    assert_non_null(found);
    uint32_t line = 1;
    for (const char *at = text; at < found; at++)
        line += *at == '\n';
    free(mark);
    free(text);
    return line;
}

static void assert_calls_from(const struct source_line *line, const char *function,
                              const char *source)
{
    char *path = realpath(source, NULL);
    assert_non_null(strstr(line->function, function));
    assert_string_equal(line->file, path);
    assert_int_equal(line->line, line_marked(path, function, "calls"));
    assert_int_equal(line->start_line, line_marked(path, function, "starts"));
    free(path);
}

static void assert_inlined_frames(const char *build, const char *outer_name)
{
    print_message("%s\n", build);
    fixture_build(build);
    struct naming naming = naming_start(fixture_open("built"));
    assert_int_equal(describe(&naming, fixture_call_address()), 3);
    assert_calls_from(&naming.lines[0], "inner", FIXTURES "/inlined.h");
    assert_calls_from(&naming.lines[1], "middle", FIXTURES "/program.c");
    assert_calls_from(&naming.lines[2], "outer", FIXTURES "/program.c");
    assert_string_equal(naming.lines[2].function, outer_name);
    naming_end(&naming);
}

static void test_inlined_frames_have_full_paths_and_lines_with_any_toolchain(void **state)
{
    (void)state;
    static const char *const builds[] = {
        "gcc -O2 -g program.c",
        "gcc -O0 -gdwarf-4 -fno-pic -no-pie program.c",
        "gcc -O2 -g -flto -rdynamic program.c",
        "gcc -O2 -g -gz -fuse-ld=gold program.c",
        "clang -O2 -g -fuse-ld=lld -ffunction-sections program.c",
        "clang -O2 -gdwarf-4 program.c",
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++)
        assert_inlined_frames(builds[i], "outer");
}

static void test_cpp_function_keeps_its_namespace(void **state)
{
    (void)state;
    assert_inlined_frames("gcc -O2 -g -x c++ program.c", "space::outer");
    assert_inlined_frames("clang -O2 -g -x c++ program.c", "space::outer");
}

static void test_split_dwarf_gives_the_symbol_and_the_line(void **state)
{
    (void)state;
    fixture_build("gcc -O2 -g -gsplit-dwarf program.c");
    struct naming naming = naming_start(fixture_open("built"));
    assert_int_equal(describe(&naming, fixture_call_address()), 1);
    assert_string_equal(naming.lines[0].function, "outer");
    assert_int_equal(naming.lines[0].line, line_marked(FIXTURES "/inlined.h", "inner", "calls"));
    naming_end(&naming);
}

static void test_relative_build_directory_is_not_doubled(void **state)
{
    (void)state;
    fixture_build("gcc -O2 -gdwarf-4 -ffile-prefix-map=\"$PWD\"=./here program.c");
    struct naming naming = naming_start(fixture_open("built"));
    assert_int_equal(describe(&naming, fixture_call_address()), 3);
    assert_string_equal(naming.lines[2].file, "./here/program.c");
    naming_end(&naming);
}

static void test_function_that_the_linker_dropped_names_nothing(void **state)
{
    (void)state;
    fixture_run("echo 'void dropped(void) { __asm__(\".skip 65536\"); }' |"
                "gcc -g -c -x c - -o dropped.o");
    fixture_build("gcc -O2 program.c \"$OUT/dropped.o\" -Wl,--gc-sections");
    struct naming naming = naming_start(fixture_open("built"));
    assert_int_equal(describe(&naming, fixture_call_address()), 1);
    assert_string_equal(naming.lines[0].function, "outer");
    assert_string_equal(naming.lines[0].file, "");
    assert_int_equal(naming.lines[0].line, 0);
    naming_end(&naming);
}

static void test_deep_inlining_keeps_the_innermost_calls_and_the_real_function(void **state)
{
    (void)state;
    FILE *source = fopen("deep.c", "w");
    assert_non_null(source);
    fprintf(source, "#include \"%s/inlined.h\"\n#define f0 inner\n", FIXTURES);
    for (int i = 1; i <= 100; i++)
        fprintf(source, "static inline void f%d(void) { f%d(); }\n", i, i - 1);
    fprintf(source, "void real(void) { f100(); }\n");
    fclose(source);
    fixture_run("gcc -O2 -g -fPIC -shared deep.c -o built");

    struct naming naming = naming_start(fixture_open("built"));
    struct elf_symbol real = fixture_function(naming.module.elf, "real");
    uint64_t address = real.address;
    while (describe(&naming, address) < NAMER_MAX_LINES)
        assert_true(++address < real.address + real.size);
    assert_string_equal(naming.lines[0].function, "inner");
    assert_string_equal(naming.lines[NAMER_MAX_LINES - 1].function, "real");
    assert_int_equal(naming.lines[NAMER_MAX_LINES - 1].line, 103);
    naming_end(&naming);
}

static void test_public_alias_is_preferred(void **state)
{
    (void)state;
    fixture_build(SYMBOLS_LIBRARY);
    struct naming naming = naming_start(fixture_open("built"));
    assert_int_equal(describe(&naming, address_of(&naming, "__lib_take")), 1);
    assert_string_equal(naming.lines[0].function, "take_block");
    assert_int_equal(describe(&naming, address_of(&naming, "versioned_2")), 1);
    assert_string_equal(naming.lines[0].function, "versioned");
    naming_end(&naming);
}

static void test_address_outside_every_sized_symbol_has_no_name(void **state)
{
    (void)state;
    fixture_build(SYMBOLS_LIBRARY " -s");
    struct naming naming = naming_start(fixture_open("built"));
    uint64_t before_gap = address_of(&naming, "before_gap");
    assert_int_equal(describe(&naming, before_gap + 15), 1);
    assert_int_equal(describe(&naming, before_gap + 16), 0);
    assert_int_equal(describe(&naming, address_of(&naming, "sizeless")), 0);
    naming_end(&naming);
}

static void test_frugal_namer_gives_the_symbol_and_reads_no_dwarf(void **state)
{
    (void)state;
    fixture_build("gcc -O2 -g program.c");
    struct naming naming = {{.elf = fixture_open("built"), .bias = BIAS},
                            .namer = namer_create_frugal()};
    assert_int_equal(describe(&naming, fixture_call_address()), 1);
    assert_string_equal(naming.lines[0].function, "outer");
    assert_string_equal(naming.lines[0].file, "");
    assert_int_equal(namer_quality(naming.namer, &naming.module).level, NAMES_OF_FUNCTIONS);
    naming_end(&naming);
}

static void test_scanned_and_sorted_symbols_give_the_same_names(void **state)
{
    (void)state;
    fixture_build(SYMBOLS_LIBRARY);
    struct naming sorted = naming_start(fixture_open("built"));
    for (size_t i = 0; i < SYMBOL_INDEX_SCANS; i++)
        describe(&sorted, 0);
    struct range text = elf_file_text(sorted.module.elf);
    size_t named = 0;
    for (uint64_t address = text.start; address <= text.end; address++) {
        struct naming scanned = {sorted.module, .namer = namer_create()};
        size_t count = describe(&scanned, address);
        assert_int_equal(describe(&sorted, address), count);
        if (count)
            assert_string_equal(sorted.lines[0].function, scanned.lines[0].function);
        named += count;
        namer_destroy(scanned.namer);
    }
    assert_true(named > 0);
    naming_end(&sorted);
}

static void test_unreadable_module_has_no_names(void **state)
{
    (void)state;
    struct naming naming = naming_start(NULL);
    assert_int_equal(describe(&naming, 0x1000), 0);
    naming_end(&naming);
}

static void assert_damage_costs_only_names(const char *build)
{
    fixture_build(build);
    uint64_t call = fixture_call_address(), seed = 1;
    size_t size, named = 0, rounds = 3000;
    uint8_t *intact = fixture_read("built", &size);
    for (size_t round = 0; round < rounds; round++) {
        uint8_t *bytes = xcopy(intact, size);
        for (size_t i = 0; i < 20; i++) {
            uint64_t random = random_next(&seed);
            bytes[random % size] = (uint8_t)(random >> 56);
        }
        struct elf_file *file;
        struct failure why;
        int result = elf_file_from_memory(bytes, round % 8 ? size : round % size, &file, &why);
        free(bytes);
        if (result < 0)
            continue;

        struct elf_fde fde;
        if (elf_file_find_fde(file, call, &fde))
            assert_true(range_has(fde.code, call));
        struct naming naming = naming_start(file);
        if (debug_frame_find_fde(&naming.module, call, &fde))
            assert_true(range_has(fde.code, call));
        describe(&naming, fixture_function(file, "main").address);
        size_t count = describe(&naming, call);
        for (size_t i = 0; i < count; i++)
            assert_true(naming.lines[i].function[0] && naming.lines[i].system_name[0]);
        named += count > 0;
        naming_end(&naming);
    }
    assert_in_range(named, rounds / 2, rounds - 1);
    free(intact);
}

static void test_damaged_file_costs_only_names(void **state)
{
    (void)state;
    assert_damage_costs_only_names(
        "gcc -O2 -g -rdynamic program.c -Wl,-z,noseparate-code,-z,norelro");
    assert_damage_costs_only_names("clang -O2 -g -gz -fno-asynchronous-unwind-tables -x c++ "
                                   "-fno-exceptions program.c -Wl,-z,noseparate-code,-z,norelro");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_inlined_frames_have_full_paths_and_lines_with_any_toolchain),
        cmocka_unit_test(test_cpp_function_keeps_its_namespace),
        cmocka_unit_test(test_split_dwarf_gives_the_symbol_and_the_line),
        cmocka_unit_test(test_relative_build_directory_is_not_doubled),
        cmocka_unit_test(test_function_that_the_linker_dropped_names_nothing),
        cmocka_unit_test(test_deep_inlining_keeps_the_innermost_calls_and_the_real_function),
        cmocka_unit_test(test_public_alias_is_preferred),
        cmocka_unit_test(test_address_outside_every_sized_symbol_has_no_name),
        cmocka_unit_test(test_frugal_namer_gives_the_symbol_and_reads_no_dwarf),
        cmocka_unit_test(test_scanned_and_sorted_symbols_give_the_same_names),
        cmocka_unit_test(test_unreadable_module_has_no_names),
        cmocka_unit_test(test_damaged_file_costs_only_names),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
