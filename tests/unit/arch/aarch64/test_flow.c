#include <dlfcn.h>

#include "arch/flow.h"
#include "machine_code.h"
#include "tests/unit/unit.h"

#define CODE(text) CODE_AT(0x1000, text)
#define PROLOGUE "stp x29, x30, [sp, -32]!; mov x29, sp;"

static bool returns_constant(struct code code, register_set constants)
{
    struct basic_block block = code_read_block(code, constants);
    assert_int_equal(block.end, BLOCK_RETURNS);
    return constants_have_result(block.constants);
}

static void test_block_ends_at_the_first_transfer_of_control(void **state)
{
    (void)state;
    assert_int_equal(code_read_block(CODE("svc 0; tbz x0, 1, . + 8"), 0).end, BLOCK_MAY_JUMP);
    assert_int_equal(code_read_block(CODE("nop; b . + 8"), 0).end, BLOCK_JUMPS);
    assert_int_equal(code_read_block(CODE("brk 1000; ret"), 0).end, BLOCK_TRAPS);
    assert_int_equal(code_read_block(CODE("udf 0; ret"), 0).end, BLOCK_TRAPS);
    assert_int_equal(code_read_block(CODE(".inst 0x02000000; ret"), 0).end, BLOCK_UNREADABLE);
    struct basic_block block = code_read_block(CODE(ADRP(1, 2) "ldr x1, [x1, 8]; blr x1; ret"), 0);
    assert_int_equal(block.end, BLOCK_CALLS);
    assert_int_equal(block.branch.kind, BRANCH_POINTER);
    assert_int_equal(block.branch.target, 0x3008);
    assert_int_equal(block.next, 0x100c);
}

static void test_constants_are_followed_to_the_result(void **state)
{
    (void)state;
    assert_true(returns_constant(CODE("mov x0, 0; ldp x29, x30, [sp], 16; autiasp; ret"), 0));
    assert_true(returns_constant(CODE("mov x0, xzr; ret"), 0));
    assert_true(returns_constant(CODE("mov w1, -1; movk w1, 7; mov w0, w1; cmp x0, x2; ret"), 0));
    assert_false(returns_constant(CODE("movk x0, 7; ret"), 0));
    assert_false(returns_constant(CODE("mov x0, 0; ldp x1, x0, [sp]; ret"), 0));
    assert_false(returns_constant(CODE("mov x0, 0; svc 0; ret"), 0));
    assert_false(returns_constant(CODE("mov x0, 0; casal x0, x1, [x2]; ret"), 0));

    register_set kept = constants_after_call(
        code_read_block(CODE("mov x19, 0; mov x9, 0; mov x0, 0; bl . + 64"), 0).constants, false);
    assert_true(returns_constant(CODE("mov x0, x19; ret"), kept));
    assert_false(returns_constant(CODE("mov x0, x9; ret"), kept));
    assert_false(returns_constant(CODE("ret"), kept));
}

static void test_arguments_on_the_stack_are_told_from_the_frame(void **state)
{
    (void)state;
    assert_true(code_stack_use(CODE("ldr x8, [sp]; ret")).reads_arguments);
    assert_true(code_stack_use(CODE("paciasp;" PROLOGUE "ldrb w8, [sp, 32]")).reads_arguments);
    assert_true(code_stack_use(CODE(PROLOGUE "sub sp, sp, 64; ldr d0, [x29, 40]")).reads_arguments);
    assert_false(code_stack_use(CODE(PROLOGUE "ldr x8, [sp, 24]; ret")).reads_arguments);
    assert_false(code_stack_use(CODE(PROLOGUE "mov x29, x0; ldr x8, [x29, 64]")).reads_arguments);
    assert_false(code_stack_use(CODE("sub sp, sp, x12; ldr x8, [sp, 8]")).reads_arguments);
}

/* Follows tail calls, as the caller of code_stack_use() does. */
static bool keeps_return_address(const char *name)
{
    const uint8_t *function = dlsym(RTLD_DEFAULT, name);
    assert_non_null(function);
    for (;;) {
        struct stack_use use = code_stack_use((struct code){(uint64_t)function, function, 512});
        if (use.keeps_return_address || !use.tail_call)
            return use.keeps_return_address;
        function += use.tail_call - (uint64_t)function;
    }
}

static void test_functions_that_return_twice_are_known(void **state)
{
    (void)state;
    const char *const twice[] = {"setjmp", "_setjmp",    "__sigsetjmp",
                                 "vfork",  "getcontext", "swapcontext"};
    const char *const once[] = {"malloc", "calloc", "realloc", "strdup", "asprintf", "mmap"};
    for (size_t i = 0; i < COUNT_OF(twice); i++)
        assert_true(keeps_return_address(twice[i]));
    for (size_t i = 0; i < COUNT_OF(once); i++)
        assert_false(keeps_return_address(once[i]));
    /* musl's vfork and sigsetjmp; and a function that only notes who called it. */
    assert_true(code_stack_use(CODE("mov x8, 220; mov x0, 0x4111; mov x1, 0; svc 0; ret"))
                    .keeps_return_address);
    assert_true(code_stack_use(CODE("str x30, [x0, 176]; bl . + 64")).keeps_return_address);
    assert_false(code_stack_use(CODE(PROLOGUE "str x30, [x1]; bl . + 64")).keeps_return_address);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_block_ends_at_the_first_transfer_of_control),
        cmocka_unit_test(test_constants_are_followed_to_the_result),
        cmocka_unit_test(test_arguments_on_the_stack_are_told_from_the_frame),
        cmocka_unit_test(test_functions_that_return_twice_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
