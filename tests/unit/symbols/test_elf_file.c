#include <elf.h>
#include <errno.h>
#include <sys/auxv.h>

#include "symbols/elf/memo.h"

#include "fixture.h"

static struct elf_file *open_bytes(const void *bytes, size_t size)
{
    struct elf_file *file;
    struct failure why;
    assert_int_equal(elf_file_from_memory(bytes, size, &file, &why), 0);
    return file;
}

static struct elf_file *open_without_sections(const char *path)
{
    size_t size;
    Elf64_Ehdr *header = (Elf64_Ehdr *)fixture_read(path, &size);
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    struct elf_file *file = open_bytes(header, size);
    free(header);
    return file;
}

static void assert_fde_matches(struct elf_file *file, struct elf_symbol function)
{
    assert_true(function.found);
    uint64_t end = function.address + function.size;
    struct elf_fde fde;
    for (uint64_t address = function.address; address < end; address++) {
        assert_true(elf_file_find_fde(file, address, &fde));
        assert_int_equal(fde.code.start, function.address);
        assert_int_equal(fde.code.end, end);
    }
    size_t available;
    assert_non_null(elf_file_bytes(file, fde.address, &available));
    assert_false(elf_file_find_fde(file, end, &fde) && fde.code.start != end);
    assert_false(elf_file_find_fde(file, 0, &fde));
    assert_false(elf_file_find_fde(file, UINT32_MAX, &fde));
}

static void test_fde_covers_exactly_its_function_with_any_linker(void **state)
{
    (void)state;
    static const char *const builds[] = {
        "gcc -O2 program.c",
        "gcc -O2 program.c -fuse-ld=gold",
        "clang -O2 program.c -fuse-ld=lld",
        "gcc -O2 program.c -static",
        "gcc -O2 program.c -Wl,--no-eh-frame-hdr",
        "gcc -O2 program.c -fno-pic -no-pie -fno-dwarf2-cfi-asm",
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        fixture_build(builds[i]);
        struct elf_file *file = fixture_open("built");
        assert_fde_matches(file, fixture_function(file, "outer"));
        assert_fde_matches(file, fixture_function(file, "main"));
        elf_file_destroy(file);
    }
}

static void test_fde_is_found_when_its_cie_has_a_personality(void **state)
{
    (void)state;
    fixture_run("echo 'void end(int *); void f(void) { int x __attribute__((cleanup(end)));"
                " end(&x); }' | gcc -fexceptions -fPIC -shared -x c - -o built");
    struct elf_file *file = fixture_open("built");
    assert_fde_matches(file, fixture_function(file, "f"));
    elf_file_destroy(file);
}

static void test_functions_and_fdes_need_no_section_headers(void **state)
{
    (void)state;
    static const char *const builds[] = {
        "gcc -O2 program.c -rdynamic -Wl,--hash-style=gnu",
        "gcc -O2 program.c -rdynamic -Wl,--hash-style=sysv",
        "clang -O2 program.c -rdynamic -fuse-ld=lld -Wl,--hash-style=gnu",
    };
    static const char *const exported[] = {"sink", "outer", "main"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        fixture_build(builds[i]);
        struct elf_file *file = open_without_sections("built");
        for (size_t j = 0; j < COUNT_OF(exported); j++)
            assert_fde_matches(file, fixture_function(file, exported[j]));
        elf_file_destroy(file);
    }
}

static void test_hdr_without_a_table_still_leads_to_the_fdes(void **state)
{
    (void)state;
    fixture_build("gcc -O2 program.c -rdynamic");
    size_t size;
    uint8_t *bytes = fixture_read("built", &size);
    Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)(bytes + header->e_phoff);
    while (segment->p_type != PT_GNU_EH_FRAME)
        segment++;
    memset(bytes + segment->p_offset + 2, 0xff, 2); /* the count and the table are omitted */
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;

    struct elf_file *file = open_bytes(bytes, size);
    assert_fde_matches(file, fixture_function(file, "outer"));
    elf_file_destroy(file);
    free(bytes);
}

static void test_vdso_is_read_from_memory(void **state)
{
    (void)state;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header) {
        skip();
        return;
    }
    struct elf_file *file =
        open_bytes(header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    struct elf_symbol function = fixture_function(file, "__vdso_clock_gettime");
    assert_true(function.found);
    struct elf_fde fde;
    assert_true(elf_file_find_fde(file, function.address, &fde));
    assert_int_equal(fde.code.start, function.address);
    elf_file_destroy(file);
}

static void test_only_defined_plain_functions_are_found(void **state)
{
    (void)state;
    fixture_build(SYMBOLS_LIBRARY);
    struct elf_file *file = fixture_open("built");
    const char *const names[] = {"take_block", "private", "t",        "sizeless",  "take_block",
                                 "chosen",     "take",    "variable", "undefined", ""};
    struct elf_symbol symbols[COUNT_OF(names)];
    elf_file_find_functions(file, names, COUNT_OF(names), symbols);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(symbols[i].found, i < 5);
    elf_file_destroy(file);
}

static void test_default_version_wins(void **state)
{
    (void)state;
    fixture_build(SYMBOLS_LIBRARY);
    struct elf_file *files[] = {fixture_open("built"), open_without_sections("built")};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_int_equal(fixture_function(files[i], "versioned").size, 32);
        elf_file_destroy(files[i]);
    }
}

static void test_global_function_wins_over_a_local_one(void **state)
{
    (void)state;
    fixture_run("echo 'static void outer(void) {}' | gcc -c -x c - -o local.o");
    fixture_build("gcc -O2 \"$OUT/local.o\" program.c");
    struct elf_file *file = fixture_open("built");
    struct elf_symbol outer = fixture_function(file, "outer");
    assert_in_range(fixture_call_address(), outer.address, outer.address + outer.size - 1);
    elf_file_destroy(file);
}

static void test_build_id_is_hexadecimal_or_empty(void **state)
{
    (void)state;
    fixture_build(SYMBOLS_LIBRARY " -Wl,--build-id=0x00ABCDEF12345678");
    struct elf_file *file = open_without_sections("built");
    assert_string_equal(elf_file_build_id(file), "00abcdef12345678");
    elf_file_destroy(file);

    fixture_build(SYMBOLS_LIBRARY " -Wl,--build-id=none");
    file = fixture_open("built");
    assert_string_equal(elf_file_build_id(file), "");
    elf_file_destroy(file);
}

static void test_bytes_end_where_the_file_does(void **state)
{
    (void)state;
    fixture_build("gcc program.c");
    struct elf_file *whole = fixture_open("built");
    size_t count, size, available;
    struct elf_segment data = elf_file_segments(whole, &count)[3];
    assert_true(data.writable && !data.executable && data.memory_size > data.file_size);
    assert_null(elf_file_bytes(whole, data.address + data.file_size, &available));
    elf_file_destroy(whole);

    uint8_t *bytes = fixture_read("built", &size);
    struct elf_file *cut = open_bytes(bytes, data.offset + 10);
    assert_memory_equal(elf_file_bytes(cut, data.address + 1, &available), bytes + data.offset + 1,
                        9);
    assert_int_equal(available, 9);
    assert_null(elf_file_bytes(cut, data.address + 10, &available));
    elf_file_destroy(cut);
    free(bytes);
}

static void test_other_files_are_refused_and_closed(void **state)
{
    (void)state;
    fixture_run("touch empty; echo text > text; echo 'int x;' | gcc -c -x c - -o object;"
                "ar r archive object 2> /dev/null; objcopy -I binary -O elf32-little text narrow");
    static const char *const paths[] = {"empty", "text", "object", "archive", "narrow"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        int fd = open(paths[i], O_RDONLY);
        assert_true(fd >= 0);
        struct elf_file *file;
        struct failure why;
        assert_int_equal(elf_file_open(fd, &file, &why), -ENOEXEC);
        assert_null(file);
        assert_int_equal(fcntl(fd, F_GETFD), -1);
    }
}

static void reopen(struct elf_file *file)
{
    int fd = open("built", O_RDONLY);
    struct file_stamp stamp = file_stamp_take(fd);
    assert_true(elf_file_resume(file, fd, stamp, file_fingerprint(fd, stamp.size)));
}

/* A file with a build id is resumed whatever its time, if its size and both its ends are the same.
 */
static void test_results_outlast_a_closing_but_no_write(void **state)
{
    (void)state;
    fixture_build("gcc -O2 program.c -Wl,--build-id");
    struct elf_file *file = fixture_open("built");
    struct memo_key key = {MEMO_EXPORT, {1}}, other = {MEMO_EXPORT, {2}};
    elf_file_remember(file, key, "kept", sizeof "kept");
    elf_file_close(file);
    assert_false(fixture_function(file, "outer").found);

    reopen(file);
    assert_string_equal(elf_file_recall(file, key)->bytes, "kept");
    assert_null(elf_file_recall(file, other));
    assert_true(fixture_function(file, "outer").found);
    elf_file_close(file);

    fixture_run("touch -d yesterday built");
    reopen(file);
    assert_null(elf_file_recall(file, key));
    elf_file_destroy(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fde_covers_exactly_its_function_with_any_linker),
        cmocka_unit_test(test_fde_is_found_when_its_cie_has_a_personality),
        cmocka_unit_test(test_functions_and_fdes_need_no_section_headers),
        cmocka_unit_test(test_hdr_without_a_table_still_leads_to_the_fdes),
        cmocka_unit_test(test_vdso_is_read_from_memory),
        cmocka_unit_test(test_only_defined_plain_functions_are_found),
        cmocka_unit_test(test_default_version_wins),
        cmocka_unit_test(test_global_function_wins_over_a_local_one),
        cmocka_unit_test(test_build_id_is_hexadecimal_or_empty),
        cmocka_unit_test(test_bytes_end_where_the_file_does),
        cmocka_unit_test(test_results_outlast_a_closing_but_no_write),
        cmocka_unit_test(test_other_files_are_refused_and_closed),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
