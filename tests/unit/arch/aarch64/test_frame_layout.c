#include "arch/frame_layout.h"
#include "arch/pointer_flow.h"
#include "machine_code.h"
#include "tests/unit/unit.h"

#define START 0x1000
#define CODE(text) CODE_AT(START, text)

#define CALL "bl . + 0x1000;"
#define PUSH_FRAME "stp x29, x30, [sp, -32]!; mov x29, sp;"
#define POP_FRAME "ldp x29, x30, [sp], 32;"
#define FP (UINT64_C(1) << CPU_FRAME_FP)

static struct frame_layout assert_layout(struct code code, int base, int32_t return_address,
                                         int32_t caller_sp, uint64_t saved)
{
    struct frame_layout layout;
    assert_true(code_read_frame_layout(code, START, &layout));
    assert_int_equal(layout.base, base);
    assert_int_equal(layout.return_address, return_address);
    assert_int_equal(layout.caller_sp, caller_sp);
    assert_int_equal(layout.saved, saved);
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
    struct frame_layout layout = assert_layout(
        CODE(CALL "ldr x19, [sp, 8]; ldp x20, x19, [sp, 32]; add sp, sp, 16;" POP_FRAME
                  "autiasp; ret"),
        CPU_FRAME_SP, 24, 48, 3 << 19 | FP);
    assert_int_equal(layout.offsets[19], 40);
    assert_int_equal(layout.offsets[20], 32);
    assert_int_equal(layout.offsets[CPU_FRAME_FP], 16);
    assert_layout(CODE("ldr x30, [sp], 16; retaa"), CPU_FRAME_SP, 0, 16, 0);
}

static void test_large_frames_are_measured(void **state)
{
    (void)state;
    assert_layout(CODE(POP_FRAME "add sp, sp, 2, lsl 12; ret"), CPU_FRAME_SP, 8, 0x2020, FP);
    assert_layout(CODE("mov x12, 0x40; movk x12, 1, lsl 16; mov x0, 0; ldp x29, x30, [sp];"
                       "add sp, sp, x12; ret"),
                  CPU_FRAME_SP, 8, 0x10040, FP);
}

static void test_frame_of_varying_size_is_found_from_its_frame_pointer(void **state)
{
    (void)state;
    assert_layout(CODE("sub sp, sp, x1; mov sp, x29;" POP_FRAME "ret"), CPU_FRAME_FP, 8, 32, FP);
    struct frame_layout layout =
        assert_layout(CODE("sub sp, x29, 16; ldr x19, [sp], 16;" POP_FRAME "ret"), CPU_FRAME_FP, 8,
                      32, 1 << 19 | FP);
    assert_int_equal(layout.offsets[19], -16);
}

static void test_register_that_is_saved_only_later_has_no_offset(void **state)
{
    (void)state;
    assert_layout(CODE("str x21, [sp, 16]; mov x21, x0;" CALL "ldr x21, [sp, 16];" POP_FRAME "ret"),
                  CPU_FRAME_SP, 8, 32, FP);
}

static void test_tail_call_leaves_the_function_and_a_switch_does_not(void **state)
{
    (void)state;
    assert_layout(CODE(POP_FRAME "br x16"), CPU_FRAME_SP, 8, 32, FP);
    assert_layout(CODE(POP_FRAME "b 1f; 1: sub sp, sp, 64; str x30, [sp]; brk 1"), CPU_FRAME_SP, 8,
                  32, FP);
    assert_layout(CODE("cbz x0, 1f; ldr x30, [sp, 24]; br x30; 1:" POP_FRAME "ret"), CPU_FRAME_SP,
                  8, 32, FP);
}

static void test_code_after_a_call_that_never_returns_is_not_taken_for_the_epilogue(void **state)
{
    (void)state;
    assert_no_layout(CODE(CALL "mov x0, 0; ret"));
    assert_no_layout(CODE(CALL PUSH_FRAME CALL POP_FRAME "ret"));
    assert_no_layout(CODE(CALL PUSH_FRAME "mov sp, x29;" POP_FRAME "ret"));
    assert_layout(CODE("cbz x0, 1f;" CALL "ldr x30, [sp], 16; ret; 1:" POP_FRAME "ret"),
                  CPU_FRAME_SP, 8, 32, FP);
}

static void test_code_that_loops_ends_or_loses_the_stack_has_no_layout(void **state)
{
    (void)state;
    assert_no_layout(CODE("b ."));
    assert_no_layout(CODE("b . - 0x80"));
    assert_no_layout(CODE(POP_FRAME));
    assert_no_layout(CODE("brk 1000;" POP_FRAME "ret"));
    assert_no_layout(CODE("add sp, sp, x0;" POP_FRAME "ret"));
    assert_no_layout(CODE("addvl sp, sp, 1;" POP_FRAME "ret"));
    assert_no_layout(CODE("mov x12, 16;" CALL "add sp, sp, x12;" POP_FRAME "ret"));
    assert_no_layout(CODE("mov x29, 0; mov sp, x29;" POP_FRAME "ret"));
}

static void test_calls_of_every_form_are_known_by_their_end(void **state)
{
    (void)state;
    assert_true(code_ends_in_call(CODE("nop;" CALL)));
    assert_true(code_ends_in_call(CODE("blr x8")));
    assert_true(code_ends_in_call(CODE("blraa x8, x9")));
    assert_true(code_ends_in_call(CODE("blrabz x8")));
    assert_false(code_ends_in_call(CODE(CALL "nop")));
    assert_false(code_ends_in_call(CODE("br x8")));
    assert_false(code_ends_in_call(CODE_AT(START + 1, CALL)));
    assert_false(code_ends_in_call(CODE("")));
    assert_int_equal(code_direct_call_target(CODE(CALL)), START + 0x1000);
    assert_int_equal(code_direct_call_target(CODE("blr x8")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_epilogue_gives_the_return_address_and_the_saved_registers),
        cmocka_unit_test(test_large_frames_are_measured),
        cmocka_unit_test(test_frame_of_varying_size_is_found_from_its_frame_pointer),
        cmocka_unit_test(test_register_that_is_saved_only_later_has_no_offset),
        cmocka_unit_test(test_tail_call_leaves_the_function_and_a_switch_does_not),
        cmocka_unit_test(test_code_after_a_call_that_never_returns_is_not_taken_for_the_epilogue),
        cmocka_unit_test(test_code_that_loops_ends_or_loses_the_stack_has_no_layout),
        cmocka_unit_test(test_calls_of_every_form_are_known_by_their_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
