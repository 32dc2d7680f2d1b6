#include "arch/frame_layout.h"
#include "machine_code.h"
#include "tests/unit/unit.h"

#define START 0x1000
#define CODE(text) CODE_AT(START, text)

#define ADD_8_TO_SP "\x48\x83\xc4\x08"
#define ADD_24_TO_SP "\x48\x83\xc4\x18"
#define PUSH_RBX "\x53"
#define POP_RBX "\x5b"
#define POP_RBP "\x5d"
#define CALL "\xe8\x00\x10\x00\x00"
#define JUMP_TO_RAX "\xff\xe0"
#define RBX 3

static struct frame_layout layout_of(struct code code)
{
    struct frame_layout layout;
    assert_true(code_read_frame_layout(code, START, &layout));
    return layout;
}

static void assert_no_layout(struct code code)
{
    struct frame_layout layout;
    assert_false(code_read_frame_layout(code, START, &layout));
}

static void test_epilogue_gives_the_return_address_and_the_saved_registers(void **state)
{
    (void)state;
    struct frame_layout layout = layout_of(CODE(CALL ADD_24_TO_SP POP_RBX POP_RBP RET));
    assert_int_equal(layout.base, CPU_FRAME_SP);
    assert_int_equal(layout.return_address, 40);
    assert_int_equal(layout.caller_sp, 48);
    assert_int_equal(layout.saved, 1U << RBX | 1U << CPU_FRAME_FP);
    assert_int_equal(layout.offsets[RBX], 24);
    assert_int_equal(layout.offsets[CPU_FRAME_FP], 32);
}

static void test_frame_of_varying_size_is_found_from_its_frame_pointer(void **state)
{
    (void)state;
    struct frame_layout layout =
        layout_of(CODE("\x48\x8d\x65\xf8" /* lea -8(%rbp),%rsp */ POP_RBX POP_RBP RET));
    assert_int_equal(layout.base, CPU_FRAME_FP);
    assert_int_equal(layout.return_address, 8);
    assert_int_equal(layout.offsets[RBX], -8);
    assert_int_equal(layout_of(CODE("\xc9" /* leave */ RET)).base, CPU_FRAME_FP);
}

static void test_tail_call_leaves_the_function_and_a_switch_does_not(void **state)
{
    (void)state;
    assert_int_equal(layout_of(CODE(POP_RBX JUMP_TO_RAX)).return_address, 8);
    assert_int_equal(layout_of(CODE("\x74\x02" JUMP_TO_RAX ADD_24_TO_SP RET)).return_address, 24);
}

static void test_code_after_a_call_that_never_returns_is_not_taken_for_the_epilogue(void **state)
{
    (void)state;
    assert_no_layout(CODE(CALL PUSH_RBX POP_RBX RET));
    assert_int_equal(
        layout_of(CODE("\x74\x0a" CALL ADD_8_TO_SP RET ADD_24_TO_SP RET)).return_address, 24);
}

static void test_code_that_loops_ends_or_loses_the_stack_has_no_layout(void **state)
{
    (void)state;
    assert_no_layout(CODE("\xeb\xfe"));
    assert_no_layout(CODE("\xeb\x80"));
    assert_no_layout(CODE(POP_RBX));
    assert_no_layout(CODE("\x48\x01\xc4" /* add %rax,%rsp */ POP_RBX RET));
    assert_no_layout(CODE("\x31\xed" /* xor %ebp,%ebp */ "\xc9" /* leave */ RET));
}

static void test_calls_of_every_form_are_known_by_their_end(void **state)
{
    (void)state;
    assert_true(code_ends_in_call(CODE(POP_RBX CALL)));
    assert_true(code_ends_in_call(CODE("\x41\xff\xd4")));                 /* *%r12 */
    assert_true(code_ends_in_call(CODE("\xff\x53\x08")));                 /* *8(%rbx) */
    assert_true(code_ends_in_call(CODE("\xff\x14\x24")));                 /* *(%rsp) */
    assert_true(code_ends_in_call(CODE("\xff\x15\x03\x01\x00\x00")));     /* *x(%rip) */
    assert_true(code_ends_in_call(CODE("\xff\x14\xc5\x00\x20\x00\x00"))); /* *x(,%rax,8) */
    assert_false(code_ends_in_call(CODE(CALL POP_RBX)));
    assert_false(code_ends_in_call(CODE(JUMP_TO_RAX)));
    assert_false(code_ends_in_call(CODE("")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_epilogue_gives_the_return_address_and_the_saved_registers),
        cmocka_unit_test(test_frame_of_varying_size_is_found_from_its_frame_pointer),
        cmocka_unit_test(test_tail_call_leaves_the_function_and_a_switch_does_not),
        cmocka_unit_test(test_code_after_a_call_that_never_returns_is_not_taken_for_the_epilogue),
        cmocka_unit_test(test_code_that_loops_ends_or_loses_the_stack_has_no_layout),
        cmocka_unit_test(test_calls_of_every_form_are_known_by_their_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
