#include "arch/instruction.h"
#include "arch/pointer_flow.h"
#include "machine_code.h"
#include "tests/unit/arch/assert_branch.h"
#include "tests/unit/arch/library.h"

#define CODE(text) CODE_AT(0x1000, text)

/* These load the pointer at 0x3018. */
#define PLT_LOAD ADRP(16, 2) "ldr x17, [x16, 0x18]; add x16, x16, 0x18;"
#define GOT_LOAD ADRP(1, 2) "ldr x1, [x1, 0x18];"

static struct branch last_branch(struct code code)
{
    branch_list branches = {0};
    assert_true(code_find_branches(code, &branches));
    struct branch last = {0};
    VEC_EACH (branch, &branches)
        last = *branch;
    VEC_FREE(&branches);
    assert_int_equal(last.address, code.address + code.size - 4);
    return last;
}

static void test_every_jump_and_call_is_found_with_its_target(void **state)
{
    (void)state;
    struct code code = CODE("b.eq . + 0x10; bl . - 0x104; cbnz w1, . - 8; tbz x2, 63, . + 0x100;"
                            "adr x3, . + 8; blr x4; braa x5, x6; b . + 0x400000; ret");
    const struct branch expected[] = {
        {0x1000, 0x1010, BRANCH_DIRECT, .is_call = false},
        {0x1004, 0xf00, BRANCH_DIRECT, .is_call = true},
        {0x1008, 0x1000, BRANCH_DIRECT, .is_call = false},
        {0x100c, 0x110c, BRANCH_DIRECT, .is_call = false},
        {0x1014, 0, BRANCH_UNKNOWN, .is_call = true},
        {0x1018, 0, BRANCH_UNKNOWN, .is_call = false},
        {0x101c, 0x40101c, BRANCH_DIRECT, .is_call = false},
    };
    branch_list branches = {0};
    assert_true(code_find_branches(code, &branches));
    assert_int_equal(branches.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_branch(branches.items[i], expected[i]);
    VEC_FREE(&branches);
}

static void test_undecodable_word_is_reported_and_hides_no_branch(void **state)
{
    (void)state;
    branch_list branches = {0};
    assert_false(code_find_branches(CODE(".inst 0x02000000; b . + 8; .byte 0"), &branches));
    assert_int_equal(branches.count, 1);
    assert_branch(branches.items[0],
                  (struct branch){0x1004, 0x100c, BRANCH_DIRECT, .is_call = false});
    VEC_FREE(&branches);
}

static void test_calls_and_tail_calls_without_a_plt_go_through_a_pointer(void **state)
{
    (void)state;
    assert_branch(last_branch(CODE(GOT_LOAD "mov x0, 8; blr x1")),
                  (struct branch){0x100c, 0x3018, BRANCH_POINTER, .is_call = true});
    assert_branch(last_branch(CODE(GOT_LOAD "ldp x29, x30, [sp], 16; mov x16, x1; br x16")),
                  (struct branch){0x1010, 0x3018, BRANCH_POINTER, .is_call = false});
    assert_branch(last_branch(CODE(GOT_LOAD "mov x19, x1; bl . + 64; blr x19")),
                  (struct branch){0x1010, 0x3018, BRANCH_POINTER, .is_call = true});
}

static void test_target_in_a_register_is_never_guessed(void **state)
{
    (void)state;
    const struct code codes[] = {
        CODE(GOT_LOAD "bl . + 64; br x1"),
        CODE(GOT_LOAD "ret; br x1"),
        CODE(GOT_LOAD "ldr x1, [x1]; br x1"),
        CODE(GOT_LOAD "add x1, x1, 8; br x1"),
        CODE(GOT_LOAD "mov w1, w1; br x1"),
        CODE("cbz x0, 1f;" GOT_LOAD "1: br x1"),
        CODE(ADRP(1, 2) "ldr x1, [x1, x0, lsl 3]; br x1"),
        CODE("adr x1, . + 12; add x1, x1, w0, sxtb 2; br x1"),
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        assert_int_equal(last_branch(codes[i]).kind, BRANCH_UNKNOWN);
}

static void assert_only_jumps(struct code code, enum branch_kind kind, uint64_t target)
{
    struct branch jump;
    assert_true(code.size <= STUB_MAX_BYTES);
    assert_true(code_only_jumps(code, &jump));
    assert_branch(jump, (struct branch){0x1000 + code.size - 4, target, kind, .is_call = false});
}

static void test_forwarders_plt_entries_and_veneers_only_jump(void **state)
{
    (void)state;
    assert_only_jumps(CODE("b . + 0x100"), BRANCH_DIRECT, 0x1100);
    assert_only_jumps(CODE("bti c; b . + 0x100"), BRANCH_DIRECT, 0x1104);
    assert_only_jumps(CODE("nop; b . + 0x100"), BRANCH_DIRECT, 0x1104);
    assert_only_jumps(CODE(PLT_LOAD "br x17"), BRANCH_POINTER, 0x3018);
    assert_only_jumps(CODE("bti c;" PLT_LOAD "br x17"), BRANCH_POINTER, 0x3018);
    assert_only_jumps(CODE(PLT_LOAD "autia1716; br x17"), BRANCH_POINTER, 0x3018);
    assert_only_jumps(CODE("bti c;" PLT_LOAD "autia1716; br x17"), BRANCH_POINTER, 0x3018);
    assert_only_jumps(CODE(PLT_LOAD "braa x17, x16"), BRANCH_POINTER, 0x3018);
    assert_only_jumps(CODE("bti c;" GOT_LOAD "mov x16, x1; br x16"), BRANCH_POINTER, 0x3018);
    assert_only_jumps(CODE(ADRP(16, 2) "add x16, x16, 0x18; br x16"), BRANCH_DIRECT, 0x3018);
    assert_only_jumps(CODE("ldr x16, . + 8; br x16"), BRANCH_POINTER, 0x1008);
}

static void test_code_that_does_anything_else_is_no_forwarder(void **state)
{
    (void)state;
    struct branch jump;
    assert_false(code_only_jumps(CODE("mov x1, 0; b . + 64"), &jump));
    assert_false(code_only_jumps(CODE(GOT_LOAD "b . + 64"), &jump));
    assert_false(code_only_jumps(CODE(ADRP(1, 2) "ldr x2, [x1]; ldr x1, [x1, 8]; br x2"), &jump));
    assert_false(code_only_jumps(CODE("stp x16, x30, [sp, -16]!;" PLT_LOAD "br x17"), &jump));
    assert_false(code_only_jumps(CODE("cbz x0, . + 64"), &jump));
    assert_false(code_only_jumps(CODE("bl . + 64"), &jump));
    assert_false(code_only_jumps(CODE("bti c"), &jump));
    assert_false(code_only_jumps((struct code){0}, &jump));
}

static void test_each_entry_of_a_real_plt_jumps_through_its_relocation(void **state)
{
    (void)state;
    struct library library = library_open("libjemalloc.so.2");
    struct code plt = library_section(&library, ".plt");
    struct code table = library_section(&library, ".rela.plt");
    const Elf64_Rela *relocations = (const void *)table.bytes;
    size_t count = 0;
    for (struct branch jump; plt.size; plt = code_skip(plt, 4)) {
        if (!matches(word_at(plt.bytes), 0x9f00001f, 0x90000010) || plt.address % 8)
            continue; /* The adrp of the header, which binds lazily, is not aligned. */
        assert_true(code_only_jumps(plt, &jump) && jump.kind == BRANCH_POINTER);
        assert_int_equal(jump.target, relocations[count++].r_offset);
    }
    assert_true(count > 50);
    library_close(&library);
}

static void test_functions_that_are_empty_or_never_return_are_known(void **state)
{
    (void)state;
    assert_true(code_only_returns(CODE("ret")));
    assert_true(code_only_returns(CODE("bti c; ret")));
    assert_false(code_only_returns(CODE("b . + 64")));
    assert_true(code_never_returns(CODE("1: bl . + 64; cbz x0, 1b; brk 1000")));
    assert_false(code_never_returns(CODE("bl . + 64; retaa")));
    assert_false(code_never_returns(CODE("cbz x0, . + 64; brk 1000")));
    assert_false(code_never_returns(CODE(".inst 0x02000000")));
}

static bool starts_thread(struct code code)
{
    return code_starts_thread(code_skip(code, code.size - THREAD_START_BYTES));
}

static void test_threads_start_where_the_c_libraries_clone(void **state)
{
    (void)state;
#define WRAPPER(text) starts_thread(CODE(".fill 24, 4, 0xd503201f;" text))
    /* musl's clone, and glibc's clone3. */
    assert_true(WRAPPER("mov x8, 220; svc 0; cbz x0, 1f; ret; 1: ldp x1, x0, [sp], 16; blr x1"));
    assert_true(WRAPPER("mov x8, 435; svc 0; cmp x0, 0; b.eq 1f; b.lt 2f; ret; 2: b . - 0x400;"
                        "nop; nop; nop; 1: mov x29, 0; mov x0, x12; blr x11"));
    assert_false(WRAPPER("mov x8, 221; svc 0; cbz x0, 1f; ret; 1: blr x1"));
    assert_false(WRAPPER("mov x8, 220; svc 0; cbz x0, 1f; 1: ret; mov x29, 0; blr x1"));

    struct library library = library_open("libc.so.6");
    struct code text = library_section(&library, ".text");
    size_t count = 0;
    for (size_t at = 0; at + THREAD_START_BYTES + 4 <= text.size; at += 4) {
        if (!code_starts_thread((struct code){at, text.bytes + at, THREAD_START_BYTES}))
            continue;
        assert_true(is_move_of(word_at(text.bytes + at + THREAD_START_BYTES), 8, 93)); /* exit */
        count++;
    }
    assert_in_range(count, 1, 2);
    library_close(&library);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_jump_and_call_is_found_with_its_target),
        cmocka_unit_test(test_undecodable_word_is_reported_and_hides_no_branch),
        cmocka_unit_test(test_calls_and_tail_calls_without_a_plt_go_through_a_pointer),
        cmocka_unit_test(test_target_in_a_register_is_never_guessed),
        cmocka_unit_test(test_forwarders_plt_entries_and_veneers_only_jump),
        cmocka_unit_test(test_code_that_does_anything_else_is_no_forwarder),
        cmocka_unit_test(test_each_entry_of_a_real_plt_jumps_through_its_relocation),
        cmocka_unit_test(test_functions_that_are_empty_or_never_return_are_known),
        cmocka_unit_test(test_threads_start_where_the_c_libraries_clone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
