#include "machine_code.h"
#include "tests/unit/arch/assert_branch.h"

#define CODE(text) CODE_AT(0x1000, text)

static void test_every_jump_and_call_is_found_with_its_target(void **state)
{
    (void)state;
    struct code code = CODE("\x74\x10"                         /* jz */
                            "\xe8\xf9\xfe\xff\xff"             /* call */
                            "\xff\x15\x03\x01\x00\x00"         /* call *x(%rip) */
                            "\xff\x24\x25\x00\x20\x00\x00"     /* jmp *0x2000 */
                            "\xff\x24\xc5\x00\x20\x00\x00"     /* jmp *0x2000(,%rax,8) */
                            "\x64\xff\x24\x25\x10\x00\x00\x00" /* jmp *%fs:0x10 */
                            "\xff\xe0"                         /* jmp *%rax */
                            "\xe2\xd9"                         /* loop */
                            "\x48\x8b\x05\x00\x01\x00\x00" RET);
    const struct branch expected[] = {
        {0x1000, 0x1012, BRANCH_DIRECT, .is_call = false},
        {0x1002, 0xf00, BRANCH_DIRECT, .is_call = true},
        {0x1007, 0x1110, BRANCH_POINTER, .is_call = true},
        {0x100d, 0x2000, BRANCH_POINTER, .is_absolute = true},
        {0x1014, 0, BRANCH_UNKNOWN, .is_call = false},
        {0x101b, 0, BRANCH_UNKNOWN, .is_call = false},
        {0x1023, 0, BRANCH_UNKNOWN, .is_call = false},
        {0x1025, 0x1000, BRANCH_DIRECT, .is_call = false},
    };
    branch_list branches = {0};
    assert_true(code_find_branches(code, &branches));
    assert_int_equal(branches.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_branch(branches.items[i], expected[i]);
    VEC_FREE(&branches);
}

static void test_undecodable_byte_is_reported_and_hides_no_branch(void **state)
{
    (void)state;
    branch_list branches = {0};
    assert_false(code_find_branches(CODE("\x06\xeb\x10"), &branches));
    assert_int_equal(branches.count, 1);
    assert_branch(branches.items[0],
                  (struct branch){0x1001, 0x1013, BRANCH_DIRECT, .is_call = false});
    VEC_FREE(&branches);
}

static void test_forwarders_and_plt_entries_only_jump(void **state)
{
    (void)state;
    struct branch jump;
    assert_true(code_only_jumps(CODE("\xe9\x00\x01\x00\x00"), &jump));
    assert_branch(jump, (struct branch){0x1000, 0x1105, BRANCH_DIRECT, .is_call = false});
    assert_true(code_only_jumps(CODE(ENDBR64 "\xf2\xff\x25\x00\x01\x00\x00" NOP5), &jump));
    assert_branch(jump, (struct branch){0x1004, 0x110b, BRANCH_POINTER, .is_call = false});
}

static void test_code_that_does_anything_else_is_no_forwarder(void **state)
{
    (void)state;
    struct branch jump;
    assert_false(code_only_jumps(CODE("\x31\xf6\xe9\x00\x01\x00\x00"), &jump));
    assert_false(code_only_jumps(CODE("\x74\x10"), &jump));
    assert_false(code_only_jumps(CODE("\xe8\x00\x01\x00\x00"), &jump));
    assert_false(code_only_jumps(CODE(ENDBR64), &jump));
    assert_false(code_only_jumps((struct code){0}, &jump));
}

static void test_only_a_lone_return_is_an_empty_function(void **state)
{
    (void)state;
    assert_true(code_only_returns(CODE(RET)));
    assert_false(code_only_returns(CODE("\xeb\x10")));
    assert_false(code_only_returns(CODE(RET RET)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_jump_and_call_is_found_with_its_target),
        cmocka_unit_test(test_undecodable_byte_is_reported_and_hides_no_branch),
        cmocka_unit_test(test_forwarders_and_plt_entries_only_jump),
        cmocka_unit_test(test_code_that_does_anything_else_is_no_forwarder),
        cmocka_unit_test(test_only_a_lone_return_is_an_empty_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
