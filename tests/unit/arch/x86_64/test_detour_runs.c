/* Runs each form of instruction in place and then from a detour, and expects the same result. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "machine_code.h"
#include "tests/unit/unit.h"

#define CODE(text) CODE_AT(0, text)
#define GIB (UINT64_C(1) << 30)

/* Offsets in the arena, a single large reservation of address space. */
#define ENTRY (3 * GIB)
#define DATA (ENTRY + 0x100)
#define LAUNCHER (ENTRY + 0x200)
#define NEAR_BELOW (ENTRY - GIB)
#define NEAR_ABOVE (ENTRY + GIB)
#define FAR_BELOW 0
#define FAR_ABOVE (6 * GIB)
#define RESERVED (FAR_ABOVE + CPU_SMALLEST_PAGE)

#define ARITHMETIC_FLAGS 0x8c5 /* OF, SF, ZF, PF and CF */
#define RETURN(digit) "\xb8" digit "\x00\x00\x00" RET

static const size_t LENGTHS[] = {2, 5};
static const uint64_t PLACES[] = {NEAR_BELOW, NEAR_ABOVE, FAR_BELOW, FAR_ABOVE};

static int reserve(void **state)
{
    uint8_t *arena = mmap(NULL, RESERVED, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
        return -1;
    int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    int result = mprotect(arena + ENTRY, CPU_SMALLEST_PAGE, all);
    for (size_t i = 0; i < COUNT_OF(PLACES); i++)
        result |= mprotect(arena + PLACES[i], CPU_SMALLEST_PAGE, all);
    *state = arena;
    return result;
}

static int release(void **state)
{
    return munmap(*state, RESERVED);
}

/* Calls the code at `offset`, with `input` both in rdi and, masked, in the flags. The word at
 * DATA starts as 40, and the one after it points to code that returns 9. */
static uint64_t run(uint8_t *arena, uint64_t offset, uint64_t input)
{
    struct code launcher = CODE("\x52\x9d\xff\xe6" /* push %rdx; popf; jmp *%rsi */ RETURN("\x09"));
    memcpy(arena + LAUNCHER, launcher.bytes, launcher.size);
    uint64_t data[] = {40, (uint64_t)arena + LAUNCHER + 4};
    memcpy(arena + DATA, data, sizeof data);
    uint64_t (*launch)(uint64_t, void *, uint64_t) = (void *)(arena + LAUNCHER);
    return launch(input, arena + offset, input & ARITHMETIC_FLAGS);
}

static struct code install(uint8_t *arena, struct code code)
{
    memcpy(arena + ENTRY, code.bytes, code.size);
    return (struct code){(uint64_t)arena + ENTRY, arena + ENTRY, code.size};
}

/* The displaced bytes become traps, so that a detour which still used them would crash. */
static void move(uint8_t *arena, struct code code, size_t length, uint64_t place,
                 struct detour *detour)
{
    struct failure why;
    if (detour_build(install(arena, code), length, (uint64_t)arena + place, detour, &why) < 0)
        fail_msg("%s", why.cause);
    assert_true(detour->displaced >= length);
    memcpy(arena + place, detour->bytes, detour->size);
    memset(arena + ENTRY, 0xcc, detour->displaced);
}

static void check_from(size_t places, uint8_t *arena, struct code code, uint64_t input,
                       uint64_t expected)
{
    install(arena, code);
    assert_int_equal(run(arena, ENTRY, input), expected);
    for (size_t i = 0; i < COUNT_OF(LENGTHS); i++) {
        for (size_t j = 0; j < places; j++) {
            struct detour detour;
            move(arena, code, LENGTHS[i], PLACES[j], &detour);
            assert_int_equal(run(arena, PLACES[j], input), expected);
        }
    }
}

static void check_anywhere(uint8_t *arena, struct code code, uint64_t input, uint64_t expected)
{
    check_from(COUNT_OF(PLACES), arena, code, input, expected);
}

static void check_within_reach(uint8_t *arena, struct code code, uint64_t input, uint64_t expected)
{
    check_from(2, arena, code, input, expected);
    struct detour detour;
    struct failure why;
    assert_int_equal(
        detour_build(install(arena, code), 5, (uint64_t)arena + FAR_ABOVE, &detour, &why), -ERANGE);
}

static void test_plain_instructions_run_anywhere(void **state)
{
    /* push %rbx; mov %rdi,%rbx; lea 1(%rbx),%rax; pop %rbx */
    check_anywhere(*state, CODE("\x53\x48\x89\xfb\x48\x8d\x43\x01\x5b" RET), 6, 7);
    /* push %rdi; pop %rax; nop; nop; nop */
    check_anywhere(*state, CODE("\x57\x58\x90\x90\x90" RET), 6, 6);
    /* mov %rdi,%rax */
    check_anywhere(*state, CODE(ENDBR64 "\x48\x89\xf8" RET), 6, 6);
}

static void test_rip_relative_operands_keep_their_address(void **state)
{
    /* mov DATA(%rip),%rax */
    check_within_reach(*state, CODE("\x48\x8b\x05\xf9\x00\x00\x00" RET), 0, 40);
    check_within_reach(*state, CODE(ENDBR64 "\x48\x8b\x05\xf5\x00\x00\x00" RET), 0, 40);
    /* lea ENTRY(%rip),%rax */
    check_within_reach(*state, CODE("\x48\x8d\x05\xf9\xff\xff\xff" RET), 0,
                       (uint64_t)*state + ENTRY);
    /* movdqa DATA(%rip),%xmm0; movq %xmm0,%rax */
    check_within_reach(*state, CODE("\x66\x0f\x6f\x05\xf8\x00\x00\x00\x66\x48\x0f\x7e\xc0" RET), 0,
                       40);
}

static void test_immediates_after_a_rip_relative_operand_are_kept(void **state)
{
    /* imul $2,DATA(%rip),%eax, with an immediate of 8 and of 32 bits */
    check_within_reach(*state, CODE("\x6b\x05\xf9\x00\x00\x00\x02" RET), 0, 80);
    check_within_reach(*state, CODE("\x69\x05\xf6\x00\x00\x00\x00\x01\x00\x00" RET), 0, 40 * 256);
    /* lock addw $256,DATA(%rip); mov DATA(%rip),%eax */
    check_within_reach(*state,
                       CODE("\xf0\x66\x81\x05\xf6\x00\x00\x00\x00\x01\x8b\x05\xf0\x00\x00\x00" RET),
                       0, 296);
}

static void test_jumps_keep_their_target(void **state)
{
    check_anywhere(*state, CODE("\xeb\x0b" NOP5 RETURN("\x01") RETURN("\x02")), 0, 2);
    check_anywhere(*state, CODE("\xe9\x06\x00\x00\x00" RETURN("\x01") RETURN("\x02")), 0, 2);
    /* bnd jmp */
    check_anywhere(*state, CODE("\xf2\xe9\x06\x00\x00\x00" RETURN("\x01") RETURN("\x02")), 0, 2);
}

static void test_indirect_jumps_keep_their_target(void **state)
{
    /* jmp *DATA+8(%rip); jmp *8(%rdi); notrack jmp *%rdi */
    check_within_reach(*state, CODE("\xff\x25\x02\x01\x00\x00"), 0, 9);
    check_anywhere(*state, CODE("\xff\x67\x08" NOP5), (uint64_t)*state + DATA, 9);
    check_anywhere(*state, CODE("\x3e\xff\xe7" NOP5), (uint64_t)*state + LAUNCHER + 4, 9);
}

static void test_every_condition_branches_as_before_on_all_flags(void **state)
{
    uint8_t short_form[] = "\x70\x06" RETURN("\x01") RETURN("\x02");
    uint8_t near_form[] = "\x0f\x80\x06\x00\x00\x00" RETURN("\x01") RETURN("\x02");
    for (int condition = 0; condition < 16; condition++, short_form[0]++, near_form[1]++) {
        uint64_t flags = 0, outcomes = 0;
        do {
            install(*state, CODE(short_form));
            uint64_t expected = run(*state, ENTRY, flags);
            check_anywhere(*state, CODE(short_form), flags, expected);
            check_anywhere(*state, CODE(near_form), flags, expected);
            outcomes |= expected;
            flags = (flags - ARITHMETIC_FLAGS) & ARITHMETIC_FLAGS; /* the next subset */
        } while (flags);
        assert_int_equal(outcomes, 1 | 2);
    }
}

static void test_three_branches_in_five_bytes_fit(void **state)
{
    /* jc; jz; js */
    struct code code = CODE("\x72\x0a\x74\x0e\x78\x12" RETURN("\x01") RETURN("\x02") RETURN("\x03")
                                RETURN("\x04"));
    check_anywhere(*state, code, 0x00, 1);
    check_anywhere(*state, code, 0x01, 2);
    check_anywhere(*state, code, 0x40, 3);
    check_anywhere(*state, code, 0x80, 4);
}

static void test_padding_after_a_return_is_room(void **state)
{
    /* push %rdi; pop %rax */
    check_anywhere(*state, CODE("\x57\x58" RET "\xcc\xcc"), 6, 6);
    check_anywhere(*state, CODE("\x57\x58" RET "\x90\x66\x90"), 6, 6);
    check_anywhere(*state, CODE("\x57\x58\xf3" RET NOP5), 6, 6);
    check_anywhere(*state, CODE("\x57\x58" RET "\x66\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"), 6,
                   6);
}

static void test_flags_and_red_zone_survive(void **state)
{
    /* jz to the next instruction but one; pushf; pop %rax; and $ARITHMETIC_FLAGS,%eax */
    struct code flags = CODE("\x74\x05" NOP5 "\x9c\x58\x25\xc5\x08\x00\x00" RET);
    check_anywhere(*state, flags, 0, 0);
    check_anywhere(*state, flags, ARITHMETIC_FLAGS, ARITHMETIC_FLAGS);
    /* mov %rdi,-8(%rsp); mov -8(%rsp),%rax */
    check_anywhere(*state, CODE("\x48\x89\x7c\x24\xf8\x48\x8b\x44\x24\xf8" RET), 6, 6);
}

static void test_thread_moved_out_of_a_detour_does_the_same(void **state)
{
    uint8_t *arena = *state;
    /* nop; jz; jc */
    struct code code = CODE("\x90\x74\x08\x72\x0c" RETURN("\x01") RETURN("\x02") RETURN("\x03"));
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        struct detour detour;
        move(arena, code, 5, PLACES[i], &detour);
        install(arena, code);
        assert_int_equal(detour.point_count, i < 2 ? 4 : 6);
        for (size_t j = 0; j < detour.point_count; j++) {
            uint64_t moved = detour.points[j].moved, original;
            assert_true(detour_to_original(&detour, moved, &original));
            for (uint64_t flags = 0; flags <= 0x41; flags++)
                assert_int_equal(run(arena, moved - (uint64_t)arena, flags),
                                 run(arena, original - (uint64_t)arena, flags));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_plain_instructions_run_anywhere),
        cmocka_unit_test(test_rip_relative_operands_keep_their_address),
        cmocka_unit_test(test_immediates_after_a_rip_relative_operand_are_kept),
        cmocka_unit_test(test_jumps_keep_their_target),
        cmocka_unit_test(test_indirect_jumps_keep_their_target),
        cmocka_unit_test(test_every_condition_branches_as_before_on_all_flags),
        cmocka_unit_test(test_three_branches_in_five_bytes_fit),
        cmocka_unit_test(test_padding_after_a_return_is_room),
        cmocka_unit_test(test_flags_and_red_zone_survive),
        cmocka_unit_test(test_thread_moved_out_of_a_detour_does_the_same),
    };
    return cmocka_run_group_tests(tests, reserve, release);
}
