/* Where a function keeps its first argument. Each function below ends with the call in question. */
#include "arch/pointer_flow.h"

#include "machine_code.h"
#include "tests/unit/unit.h"

#define POINTER 0x7000
#define SP 0x9000

#define START 0x1000
#define CALL_OTHER "bl 9f + 8;"
#define CALL_FATAL "bl 9f + 4;"
#define POINTER_IN(text) pointer_in(CODE_AT(START, text ";" CALL_FATAL "9:"))
#define SPILL "sub sp, sp, 32; stp x1, x0, [sp];"

static bool never_returns(const void *context, uint64_t entry)
{
    const struct code *function = context;
    return entry == function->address + function->size + 4;
}

static bool read_word(const void *context, uint64_t address, uint64_t *word)
{
    (void)context;
    *word = address == SP + 8 ? POINTER : 1;
    return true;
}

/* The pointer that is found if x19 is 16 below it, and the second word of the frame is it; or 0. */
static uint64_t pointer_in(struct code function)
{
    struct flow_code code = {function, never_returns, read_word, &function};
    struct frame_registers registers = {{[19] = POINTER - 16, [CPU_FRAME_SP] = SP}};
    struct pointer_flow flow = pointer_flow_begin(START, 1);
    uint64_t pointer;
    return pointer_flow_advance(&flow, &code, START + function.size - 1) &&
                   pointer_flow_read(&flow, &code, &registers, &pointer)
               ? pointer
               : 0;
}

static void test_pointer_is_found_in_a_preserved_register_or_the_frame(void **state)
{
    (void)state;
    assert_int_equal(POINTER_IN("paciasp; sub x19, x0, 16;" CALL_OTHER "cmp x19, 1"), POINTER);
    assert_int_equal(POINTER_IN("ldr x1, [x0, -16]!; mov x19, x0"), POINTER);
    assert_int_equal(POINTER_IN(SPILL), POINTER);
    assert_int_equal(POINTER_IN("stp x29, x0, [sp, -16]!; mov x29, sp;" CALL_OTHER
                                "ldr x19, [x29, 8]; sub x19, x19, 16; str wzr, [sp, 8]"),
                     POINTER);
    assert_int_equal(POINTER_IN("sub x19, x0, 16; cbz x1, 1f; mov x19, 0;" CALL_FATAL "1: nop"),
                     POINTER);
}

static void test_pointer_is_never_guessed(void **state)
{
    (void)state;
    assert_int_equal(POINTER_IN("mov x9, x0"), 0);
    assert_int_equal(POINTER_IN("cbz x1, 1f; mov x19, x0; 1: nop"), 0);
    assert_int_equal(POINTER_IN("mov x19, x0; 1: add x19, x19, 8; cbz x1, 1b"), 0);
    assert_int_equal(POINTER_IN("mov w19, w0"), 0);
    assert_int_equal(POINTER_IN("mov x19, x0; movk x19, 1"), 0);
    assert_int_equal(POINTER_IN("mov x19, x0; swp x1, x19, [x2]"), 0);
    assert_int_equal(POINTER_IN("mov x19, x0; cntd x19"), 0);
    assert_int_equal(POINTER_IN("mov x19, x0; .inst 0x02000000"), 0);
    assert_int_equal(POINTER_IN("sub sp, sp, 16; mov x19, x0; cbz x1, 1f; br x2; 1: nop"), 0);
    assert_int_equal(POINTER_IN(SPILL "strb wzr, [sp, 12]"), 0);
    assert_int_equal(POINTER_IN(SPILL "str q0, [sp]"), 0);
    assert_int_equal(POINTER_IN(SPILL "str x1, [sp, x2]"), 0);
    assert_int_equal(POINTER_IN(SPILL "add x1, sp, 8;" CALL_OTHER "nop"), 0);
    assert_int_equal(POINTER_IN(SPILL "add sp, sp, 32; sub sp, sp, 32"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pointer_is_found_in_a_preserved_register_or_the_frame),
        cmocka_unit_test(test_pointer_is_never_guessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
