/* Where a function keeps its first argument. Each function below ends with the call in question. */
#include "arch/pointer_flow.h"

#include "tests/unit/unit.h"

#define POINTER 0x7000
#define SP 0x9000

/* clang-format off */
#define FUNCTION(name, text) \
    extern const uint8_t name[], name##_end[]; \
    __asm__(".text\n" #name ":\n" text "\ncall fatal\n" #name "_end:\nret")

FUNCTION(fatal, "");
FUNCTION(kept, "lea -16(%rdi), %rbx; call other");
FUNCTION(in_scratch, "mov %rdi, %rsi");
FUNCTION(on_one_path, "test %rax, %rax; je 1f; mov %rdi, %rbx; 1:");
FUNCTION(changed_in_loop, "mov %rdi, %rbx; 1: add $8, %rbx; test %rax, %rax; jne 1b");
FUNCTION(partly_written, "mov %rdi, %rbx; mov $1, %bl");
FUNCTION(exchanged, "mov %rdi, %rbx; xchg %rbx, %rax");
FUNCTION(after_fatal_call, "mov %rdi, %rbx; je 1f; xor %ebx, %ebx; call fatal; 1:");
FUNCTION(computed_jump, "push %rbx; mov %rdi, %rbx; je 1f; jmp *%rax; 1:");
FUNCTION(reloaded, "sub $24, %rsp; mov %rdi, 8(%rsp); call other; mov 8(%rsp), %rbx; sub $16, %rbx;"
                   "movl $0, 8(%rsp)");
FUNCTION(spilled, "sub $24, %rsp; mov %rdi, 8(%rsp)");
FUNCTION(overwritten, "sub $24, %rsp; mov %rdi, 8(%rsp); movb $0, 12(%rsp)");
FUNCTION(passed_by_address, "sub $24, %rsp; mov %rdi, 8(%rsp); lea 8(%rsp), %rsi; call other");
__asm__("other: ret");
/* clang-format on */

static bool never_returns(const void *context, uint64_t entry)
{
    (void)context;
    return entry == (uint64_t)fatal;
}

static bool read_word(const void *context, uint64_t address, uint64_t *word)
{
    (void)context;
    *word = address == SP + 8 ? POINTER : 1;
    return true;
}

/* The pointer that is found if rbx is 16 below it, and the second word of the frame is it; or 0. */
static uint64_t pointer_in(const uint8_t *start, const uint8_t *end)
{
    struct flow_code code = {
        {(uint64_t)start, start, (size_t)(end - start)}, never_returns, read_word, NULL};
    struct frame_registers registers = {{[3] = POINTER - 16, [CPU_FRAME_SP] = SP}};
    struct pointer_flow flow = pointer_flow_begin((uint64_t)start, 1);
    uint64_t pointer;
    return pointer_flow_advance(&flow, &code, (uint64_t)end - 1) &&
                   pointer_flow_read(&flow, &code, &registers, &pointer)
               ? pointer
               : 0;
}

#define POINTER_IN(name) pointer_in(name, name##_end)

static void test_pointer_is_found_in_a_preserved_register_or_the_frame(void **state)
{
    (void)state;
    assert_int_equal(POINTER_IN(kept), POINTER);
    assert_int_equal(POINTER_IN(reloaded), POINTER);
    assert_int_equal(POINTER_IN(spilled), POINTER);
    assert_int_equal(POINTER_IN(after_fatal_call), POINTER - 16);
}

static void test_pointer_is_never_guessed(void **state)
{
    (void)state;
    assert_int_equal(POINTER_IN(in_scratch), 0);
    assert_int_equal(POINTER_IN(on_one_path), 0);
    assert_int_equal(POINTER_IN(changed_in_loop), 0);
    assert_int_equal(POINTER_IN(partly_written), 0);
    assert_int_equal(POINTER_IN(exchanged), 0);
    assert_int_equal(POINTER_IN(computed_jump), 0);
    assert_int_equal(POINTER_IN(overwritten), 0);
    assert_int_equal(POINTER_IN(passed_by_address), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pointer_is_found_in_a_preserved_register_or_the_frame),
        cmocka_unit_test(test_pointer_is_never_guessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
