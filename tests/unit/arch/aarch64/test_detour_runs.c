/* Runs each form of instruction in place and then from a detour, and expects every register and
 * flag to end up the same. Where the CPU has BTI, it guards all the code. */
#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "machine_code.h"
#include "tests/unit/unit.h"

#define CODE(text) CODE_AT(0, text)
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

/* Offsets in the arena, a single large reservation of address space. The function has a landing
 * pad, and its code starts 8 bytes into a page. */
#define ENTRY (128 * MIB + 8)
#define RESERVED (256 * MIB)

/* Within the reach of every instruction; of all but tbz; and of only b and adrp. */
static const uint64_t PLACES[] = {
    ENTRY - 4 * KIB - 4, ENTRY + 4 * KIB + 4, ENTRY - 512 * KIB,
    ENTRY + 512 * KIB,   ENTRY - 100 * MIB,   ENTRY + 100 * MIB + 4,
};
#define NEAR_PLACES 4

#define BRANCH_RESULT "; mov x0, 1; ret; 1: mov x0, 2; ret"
#define NOT_TAKEN 1
#define TAKEN 2
#define LITERAL "; ret; 1: .quad 0x1122334485667788, 0x99"

static uint8_t *arena;

struct machine {
    uint64_t x[30], flags, unused, q0[2];
};

/* Calls `code` with the registers of `machine`, and stores them there again. */
void run_with(struct machine *machine, const void *code);
/* clang-format off */
__asm__(".text; run_with:"
        "stp x29, x30, [sp, -112]!; str x0, [sp, 96];"
        ".irp n, 19,20,21,22,23,24,25,26,27,28; str x\\n, [sp, 8 * (\\n - 17)]; .endr;"
        "mov x30, x1; ldr x1, [x0, 240]; msr nzcv, x1; ldr q0, [x0, 256];"
        ".irp n, 29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0;"
        "ldr x\\n, [x0, 8 * \\n]; .endr;"
        "blr x30; ldr x30, [sp, 96];"
        ".irp n, 29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0;"
        "str x\\n, [x30, 8 * \\n]; .endr;"
        "mrs x1, nzcv; str x1, [x30, 240]; str q0, [x30, 256];"
        ".irp n, 19,20,21,22,23,24,25,26,27,28; ldr x\\n, [sp, 8 * (\\n - 17)]; .endr;"
        "ldp x29, x30, [sp], 112; ret");
/* clang-format on */

static void put(uint64_t offset, const void *bytes, size_t size)
{
    memcpy(arena + offset, bytes, size);
    __builtin___clear_cache((char *)arena + offset, (char *)arena + offset + size);
}

static uint64_t address_of(uint64_t offset)
{
    return (uint64_t)arena + offset;
}

static struct code install(struct code code)
{
    put(ENTRY - 4, CODE("bti c").bytes, 4);
    put(ENTRY, code.bytes, code.size);
    return (struct code){address_of(ENTRY), arena + ENTRY, code.size};
}

/* `input` is in x0, and its lowest four bits are the flags N, Z, C and V. */
static struct machine run(uint64_t input)
{
    struct machine machine = {{input}, (input & 15) << 28, .q0 = {5, 6}};
    for (size_t i = 1; i < COUNT_OF(machine.x); i++)
        machine.x[i] = 0x0101010101010101 * i;
    run_with(&machine, arena + ENTRY - 4);
    return machine;
}

/* The detour that is being run, and the code that it displaces. */
static struct detour detour;
static struct code original;
static volatile sig_atomic_t moves_back;

/* Does what the tracer does when it removes a hook under a thread. */
static void move_back(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
    uint64_t pc;
    if (!detour_to_original(&detour, registers->pc, &pc))
        abort();
    registers->pc = pc;
    install(original);
    moves_back++;
}

/* Further displaced instructions become traps, so that a detour which still used them would crash.
 */
static void hook(size_t length, uint64_t place)
{
    struct failure why;
    if (detour_build(install(original), length, address_of(place), &detour, &why) < 0)
        fail_msg("%s", why.cause);
    put(place, detour.bytes, detour.size);
    memset(arena + ENTRY, 0, detour.displaced);
    put(ENTRY, &(uint32_t){0x14000000 | ((place - ENTRY) / 4 & 0x3ffffff)}, 4);
}

/* Also interrupts the thread at each instruction of the detour in turn. */
static struct machine check_from(size_t places, size_t length, struct code code, uint64_t input)
{
    original = code;
    install(code);
    struct machine expected = run(input), actual;
    for (size_t i = 0; i < places; i++) {
        hook(length, PLACES[i]);
        actual = run(input);
        assert_memory_equal(&actual, &expected, sizeof actual);

        moves_back = 0;
        for (size_t at = 0; at < detour.size; at += 4) {
            hook(length, PLACES[i]);
            put(PLACES[i] + at, CPU_TRAP, CPU_TRAP_SIZE);
            actual = run(input);
            assert_memory_equal(&actual, &expected, sizeof actual);
        }
        assert_true(moves_back > 0);
    }
    return expected;
}

static void check(struct code code, uint64_t input, uint64_t expected)
{
    assert_int_equal(check_from(COUNT_OF(PLACES), 4, code, input).x[0], expected);
}

static int reserve(void **state)
{
    (void)state;
    arena = mmap(NULL, RESERVED, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
        return -1;
    int guarded = getauxval(AT_HWCAP2) & HWCAP2_BTI ? PROT_BTI : 0;
    return mprotect(arena, RESERVED, PROT_READ | PROT_WRITE | PROT_EXEC | guarded) |
           sigaction(SIGTRAP,
                     &(struct sigaction){.sa_sigaction = move_back, .sa_flags = SA_SIGINFO}, NULL);
}

static int release(void **state)
{
    (void)state;
    return munmap(arena, RESERVED);
}

static void test_plain_instructions_run_anywhere(void **state)
{
    (void)state;
    check(CODE("add x0, x0, 1; ret"), 6, 7);
    check(CODE("nop; ret"), 6, 6);
    check(CODE("stp x0, x30, [sp, -16]!; ldp x1, x30, [sp], 16; add x0, x0, x1; ret"), 6, 12);
    check(CODE("sub sp, sp, 32; add sp, sp, 32; ret"), 6, 6);
    check(CODE("cmp x0, 6; cset x0, eq; ret"), 6, 1);
    check(CODE("fmov x0, d0; ret"), 6, 5);
    check(CODE("mrs x0, tpidr_el0; ret"), 6, (uint64_t)__builtin_thread_pointer());
    check(CODE("ldar x0, [x0]; ret"), (uint64_t)&arena, (uint64_t)arena);
    check(CODE("paciasp; autiasp; ret"), 6, 6);
}

static void test_jumps_and_returns_run_anywhere(void **state)
{
    (void)state;
    check(CODE("b 1f" BRANCH_RESULT), 0, TAKEN);
    check(CODE("ret"), 6, 6);
    check(CODE("ret x30"), 6, 6);
    check(CODE("br x0; mov x0, 1; ret; bti j; mov x0, 2; ret"), address_of(ENTRY + 12), TAKEN);
    put(ENTRY - 0x100, CODE("mov x0, 3; ret").bytes, 8);
    check(CODE("b . - 0x100"), 0, 3);
    check(CODE("cbz x0, . - 0x100; ret"), 0, 3);
    check(CODE("tbz x0, 0, . - 0x100; ret"), 0, 3);
    check(CODE("b.ne . - 0x100; ret"), 0, 3);
}

/* The instruction before each is displaced too, since it signs the address. */
static void test_branches_that_authenticate_run_anywhere(void **state)
{
    (void)state;
    if (!(getauxval(AT_HWCAP) & HWCAP_PACA))
        skip();
#define SIGNED(text) check_from(COUNT_OF(PLACES), 8, CODE(text), address_of(ENTRY + 16)).x[0]
#define LANDING "; mov x0, 1; ret; bti j; mov x0, 2; ret"
    assert_int_equal(SIGNED("paciasp; retaa"), address_of(ENTRY + 16));
    assert_int_equal(SIGNED("pacibsp; retab"), address_of(ENTRY + 16));
    assert_int_equal(SIGNED("paciza x0; braaz x0" LANDING), TAKEN);
    assert_int_equal(SIGNED("pacizb x0; brabz x0" LANDING), TAKEN);
    assert_int_equal(SIGNED("pacia x0, x1; braa x0, x1" LANDING), TAKEN);
    assert_int_equal(SIGNED("pacib x0, sp; brab x0, sp" LANDING), TAKEN);
}

static void test_every_condition_branches_as_it_did_on_all_flags(void **state)
{
    (void)state;
    uint32_t words[5];
    memcpy(words, CODE("b.eq 1f" BRANCH_RESULT).bytes, sizeof words);
    for (uint32_t condition = 0; condition < 16; condition++, words[0]++) {
        size_t taken = 0;
        for (uint64_t flags = 0; flags < 16; flags++) {
            struct code code = {0, (const uint8_t *)words, sizeof words};
            taken += check_from(COUNT_OF(PLACES), 4, code, flags).x[0] == TAKEN;
        }
        assert_in_range(taken, condition < 14 ? 4 : 16, condition < 14 ? 12 : 16);
    }
}

static void test_branches_on_a_register_are_taken_or_not(void **state)
{
    (void)state;
    const uint64_t high = UINT64_C(1) << 40;
    check(CODE("cbz x0, 1f" BRANCH_RESULT), 0, TAKEN);
    check(CODE("cbz x0, 1f" BRANCH_RESULT), high, NOT_TAKEN);
    check(CODE("cbz w0, 1f" BRANCH_RESULT), high, TAKEN);
    check(CODE("cbz w0, 1f" BRANCH_RESULT), 1, NOT_TAKEN);
    check(CODE("cbnz x0, 1f" BRANCH_RESULT), high, TAKEN);
    check(CODE("cbnz x0, 1f" BRANCH_RESULT), 0, NOT_TAKEN);
    check(CODE("cbnz w0, 1f" BRANCH_RESULT), 1, TAKEN);
    check(CODE("cbnz w0, 1f" BRANCH_RESULT), high, NOT_TAKEN);
    check(CODE("tbz x0, 40, 1f" BRANCH_RESULT), ~high, TAKEN);
    check(CODE("tbz x0, 40, 1f" BRANCH_RESULT), high, NOT_TAKEN);
    check(CODE("tbnz w0, 31, 1f" BRANCH_RESULT), 1U << 31, TAKEN);
    check(CODE("tbnz w0, 31, 1f" BRANCH_RESULT), ~(1U << 31), NOT_TAKEN);
}

static void test_addresses_stay_those_of_the_original(void **state)
{
    (void)state;
    check(CODE("adr x0, .; ret"), 0, address_of(ENTRY));
    check(CODE("adr x0, . + 0x1003; ret"), 0, address_of(ENTRY + 0x1003));
    check(CODE("adr x0, . - 0xfffff; ret"), 0, address_of(ENTRY - 0xfffff));
    check(CODE("adr x17, . + 9; mov x0, x17; ret"), 0, address_of(ENTRY + 9));
    check(CODE("adr xzr, . + 0x10; ret"), 6, 6);
    check(CODE(ADRP(0, 0) "ret"), 0, address_of(ENTRY - 8));
    check(CODE(ADRP(0, 0x40003) "ret"), 0, address_of(ENTRY - 8) + 0x40003000);
    check(CODE(ADRP(0, -5) "ret"), 0, address_of(ENTRY - 8) - 0x5000);
    check(CODE(ADRP(31, 1) "ret"), 6, 6);
}

static void test_literals_are_loaded_from_anywhere(void **state)
{
    (void)state;
    check(CODE("ldr x0, 1f" LITERAL), 0, 0x1122334485667788);
    check(CODE("ldr x0, 1f + 4" LITERAL), 0, 0x9911223344); /* not aligned to its size */
    check(CODE("ldr w0, 1f" LITERAL), UINT64_MAX, 0x85667788);
    check(CODE("ldrsw x0, 1f" LITERAL), 0, 0xffffffff85667788);
    check(CODE("ldr x9, 1f; mov x0, x9" LITERAL), 0, 0x1122334485667788);
    check(CODE("ldr xzr, 1f" LITERAL), 6, 6);
    check(CODE("prfm pldl1keep, 1f" LITERAL), 6, 6);
}

static void check_vector_load(struct code code, uint64_t low, uint64_t high)
{
    struct machine machine = check_from(NEAR_PLACES, 4, code, 0);
    assert_int_equal(machine.q0[0], low);
    assert_int_equal(machine.q0[1], high);
    struct failure why;
    assert_int_equal(detour_build(install(code), 4, address_of(PLACES[NEAR_PLACES]), &detour, &why),
                     -ERANGE);
}

static void test_vector_literals_are_loaded_within_their_reach(void **state)
{
    (void)state;
    check_vector_load(CODE("ldr s0, 1f" LITERAL), 0x85667788, 0);
    check_vector_load(CODE("ldr d0, 1f" LITERAL), 0x1122334485667788, 0);
    check_vector_load(CODE("ldr q0, 1f" LITERAL), 0x1122334485667788, 0x99);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_plain_instructions_run_anywhere),
        cmocka_unit_test(test_jumps_and_returns_run_anywhere),
        cmocka_unit_test(test_branches_that_authenticate_run_anywhere),
        cmocka_unit_test(test_every_condition_branches_as_it_did_on_all_flags),
        cmocka_unit_test(test_branches_on_a_register_are_taken_or_not),
        cmocka_unit_test(test_addresses_stay_those_of_the_original),
        cmocka_unit_test(test_literals_are_loaded_from_anywhere),
        cmocka_unit_test(test_vector_literals_are_loaded_within_their_reach),
    };
    return cmocka_run_group_tests(tests, reserve, release);
}
