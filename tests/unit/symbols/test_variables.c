#include "symbols/variables.h"

#include "fixture.h"

struct opened {
    struct module module;
    struct names names;
    struct variables *variables;
};

static void open_built(struct opened *opened)
{
    static char path[] = "built";
    static const struct debug_search search;
    static struct origin origin = {.search = &search, .is_ours = true};
    opened->module = (struct module){.path = path, .elf = fixture_open(path), .origin = &origin};
    names_open(&opened->names, &opened->module, fixture_open(path), USE_LOCAL_FILES, NULL);
    opened->variables = variables_create(&opened->names);
}

static void close_built(struct opened *opened)
{
    variables_destroy(opened->variables);
    names_close(&opened->names);
    elf_file_destroy(opened->module.elf);
}

static void assert_text(char *text, const char *expected)
{
    assert_string_equal(text ? text : "-", expected);
    free(text);
}

/* Checks each place that the built program prints. */
static void assert_places(bool has_dwarf)
{
    struct opened opened;
    open_built(&opened);
    fixture_run("./built > places && test -s places");
    FILE *places = fopen("places", "r");
    for (char number[32], name[64], member[64];
         fscanf(places, "%31s %63s %63s", number, name, member) == 3;) {
        uint64_t address = strtoull(number, NULL, 16);
        struct range extent;
        assert_true(variables_find(opened.variables, address, &extent));
        assert_true(range_has(extent, address));
        assert_text(variables_name(opened.variables, address), name);
        assert_text(variables_member(opened.variables, address), has_dwarf ? member : "-");
    }
    fclose(places);
    close_built(&opened);
}

static void test_members_are_named_with_any_toolchain(void **state)
{
    (void)state;
    static const char *const builds[] = {
        "g++ -O2 -g -flto variables.cc",
        "g++ -gdwarf-4 -fdebug-types-section variables.cc",
        "clang++ -g variables.cc",
        "rustc -g -C prefer-dynamic -C rpath variables.rs",
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        print_message("%s\n", builds[i]);
        fixture_build(builds[i]);
        assert_places(true);
    }
}

static void test_members_need_dwarf_which_dwz_may_have_moved(void **state)
{
    (void)state;
    fixture_build("g++ -g variables.cc");
    fixture_run("cp built twin && dwz -m \"$OUT/shared\" built twin");
    assert_places(true);
    fixture_run("rm shared");
    assert_places(false);
    fixture_run("strip -g built");
    assert_places(false);
}

static void test_names_lose_the_suffixes_of_compilers(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"count.0", "count"},
        {"table.1.lto_priv.0", "table"},
        {"_ZL5cache.llvm.123", "cache"},
        {"main.cache", "main.cache"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        setenv("NAME", CASES[i][0], 1);
        fixture_run("echo \".data; .type $NAME, @object; .size $NAME, 8; $NAME: .quad 0, 0\" | "
                    "gcc -shared -nostdlib -Wl,-Tdata=0x10000 -x assembler - -o built");
        struct opened opened;
        open_built(&opened);
        assert_text(variables_name(opened.variables, 0x10007), CASES[i][1]);
        assert_null(variables_name(opened.variables, 0x10008));
        close_built(&opened);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_members_are_named_with_any_toolchain),
        cmocka_unit_test(test_members_need_dwarf_which_dwz_may_have_moved),
        cmocka_unit_test(test_names_lose_the_suffixes_of_compilers),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
