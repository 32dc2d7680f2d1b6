/* What the relocator refuses, and the sizes and addresses that it reports. */
#include <errno.h>
#include <string.h>

#include "machine_code.h"
#include "tests/unit/unit.h"

#define ENTRY UINT64_C(0x7f0000000000)
#define NEAR (ENTRY + 0x1000)
#define CODE(text) CODE_AT(ENTRY, text)

static void assert_refused(struct code code, size_t length, const char *reason)
{
    struct detour detour;
    struct failure why;
    assert_int_equal(detour_build(code, length, NEAR, &detour, &why), -ENOTSUP);
    if (!strstr(why.cause, reason))
        fail_msg("\"%s\" does not mention \"%s\"", why.cause, reason);
}

static struct detour build(struct code code, size_t length, uint64_t address)
{
    struct detour detour;
    struct failure why;
    if (detour_build(code, length, address, &detour, &why) < 0)
        fail_msg("%s", why.cause);
    return detour;
}

static void test_calls_are_refused_only_if_displaced(void **state)
{
    (void)state;
    assert_refused(CODE("\xe8\x00\x01\x00\x00"), 2, "a call");
    assert_refused(CODE("\xff\xd0" NOP5), 2, "a call");
    assert_refused(CODE("\xff\x15\x00\x01\x00\x00"), 2, "a call");
    assert_refused(CODE("\x41\x54\xe8\x00\x01\x00\x00"), 5, "a call");
    assert_int_equal(build(CODE("\x41\x54\xe8\x00\x01\x00\x00"), 2, NEAR).displaced, 2);
}

static void test_branches_without_a_wide_form_are_refused_by_name(void **state)
{
    (void)state;
    assert_refused(CODE("\xe2\x20"), 2, "`loop`");
    assert_refused(CODE("\xe1\x20"), 2, "`loope`");
    assert_refused(CODE("\xe0\x20"), 2, "`loopne`");
    assert_refused(CODE("\xe3\x20"), 2, "`jrcxz`");
    assert_refused(CODE("\x67\xe3\x20"), 2, "`jecxz`");
    assert_refused(CODE("\xc7\xf8\x20\x00\x00\x00"), 2, "`xbegin`");
    assert_refused(CODE("\x66\xe9\x20\x00\x00\x00"), 2, "`jmp`");
    assert_refused(CODE("\xff\x2f"), 2, "`ljmp`");
}

static void test_instructions_that_show_their_address_are_refused_by_name(void **state)
{
    (void)state;
    assert_refused(CODE("\x0f\x05"), 2, "`syscall`");
    assert_refused(CODE("\xcd\x80"), 2, "`int`");
    assert_refused(CODE("\x0f\x0b"), 2, "`ud2`");
    assert_refused(CODE("\xf4\x90"), 2, "`hlt`");
    assert_refused(CODE("\xcc\x90"), 2, "breakpoint (int3)");
    assert_refused(CODE("\x67\x8b\x05\x00\x01\x00\x00"), 2, "`mov`"); /* relative to eip */
}

static void test_undecodable_bytes_are_refused(void **state)
{
    (void)state;
    assert_refused(CODE("\x90\x06" NOP5), 2, "offset 1 cannot be decoded");
    assert_refused(CODE("\x48\x8b\x05\x00"), 2, "offset 0 cannot be decoded");
}

static void test_avx512_is_refused_since_its_length_is_unsure(void **state)
{
    (void)state;
    assert_refused(CODE("\x62\xf2\xf5\x78\xa8\xe2" NOP5), 5, "`vfmadd213pd`");
}

static void test_branches_into_the_displaced_bytes_are_refused(void **state)
{
    (void)state;
    assert_refused(CODE("\xeb\xfe"), 2, "`jmp` at offset 0 leads into");
    assert_refused(CODE("\xff\xcf\x75\xfc" NOP5), 5, "`jne` at offset 2 leads into");
    assert_refused(CODE("\x74\x01\x90" NOP5), 5, "`je` at offset 0 leads into");
    assert_refused(CODE("\xeb\x01\x90" NOP5), 5, "`jmp` at offset 0 leads into");
    assert_refused(CODE("\x90" NOP5 "\x75\xf9"), 5, "`jne` at offset 6 leads into");
}

static void test_later_branches_to_the_entry_or_just_past_are_accepted(void **state)
{
    (void)state;
    assert_int_equal(build(CODE(NOP5 "\x75\xf9\x75\xfc"), 5, NEAR).displaced, 5);
}

static void test_short_function_without_padding_is_refused(void **state)
{
    (void)state;
    assert_refused((struct code){.address = ENTRY}, 2, "shorter than 2 bytes");
    assert_refused(CODE(RET), 2, "no padding");
    assert_refused(CODE(RET "\x55\x48\x89\xe5"), 2, "no padding");
    assert_refused(CODE(RET ENDBR64), 2, "no padding");
    assert_refused(CODE("\xeb\x20\x90\x55\x55"), 5, "no padding");
    assert_refused(CODE_AT(ENTRY + 15, RET NOP5), 2, "no padding"); /* the next function's nop */
}

static void test_patch_too_long_for_a_detour_is_refused(void **state)
{
    (void)state;
    uint8_t pushes[64];
    memset(pushes, 0x50, sizeof pushes);
    struct code code = {ENTRY, pushes, sizeof pushes};
    assert_refused(code, DETOUR_MAX_POINTS, "too long a detour");
    assert_refused(code, DETOUR_MAX_POINTS + 1, "too many instructions");
}

static void test_detour_holds_nothing_needless(void **state)
{
    (void)state;
    assert_int_equal(build(CODE(RET NOP5), 5, NEAR).size, 1);
    assert_int_equal(build(CODE("\xeb\x20"), 2, NEAR).size, 5);
    assert_int_equal(build(CODE(ENDBR64 NOP5), 2, NEAR).size, 4 + 5);
    assert_int_equal(build(CODE("\x74\x20"), 2, NEAR).size, 6 + 5);
}

static void test_near_forms_are_used_to_the_very_end_of_their_reach(void **state)
{
    (void)state;
    struct code jump = CODE("\xe9\x00\x00\x00\x00");
    assert_int_equal(build(jump, 5, ENTRY - INT32_MAX).size, 5);
    assert_int_equal(build(jump, 5, ENTRY - INT32_MAX - 1).size, 14);
    assert_int_equal(build(jump, 5, ENTRY + INT32_MAX + 1).size, 5);
    assert_int_equal(build(jump, 5, ENTRY + INT32_MAX + 2).size, 14);
}

static void test_only_instruction_boundaries_are_translated(void **state)
{
    (void)state;
    /* push %rbp; jz; mov %rsp,%rbp */
    struct detour detour = build(CODE("\x55\x74\x20\x48\x89\xe5"), 5, NEAR);
    uint64_t pc;
    assert_true(detour_from_original(&detour, ENTRY + 3, &pc));
    assert_int_equal(pc, NEAR + 7);
    assert_true(detour_to_original(&detour, NEAR + 10, &pc));
    assert_int_equal(pc, ENTRY + 6);
    assert_false(detour_from_original(&detour, ENTRY, &pc));
    assert_false(detour_from_original(&detour, ENTRY + 2, &pc));
    assert_false(detour_from_original(&detour, ENTRY + 6, &pc));
    assert_false(detour_to_original(&detour, NEAR + 2, &pc));
    assert_false(detour_to_original(&detour, NEAR + detour.size, &pc));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_calls_are_refused_only_if_displaced),
        cmocka_unit_test(test_branches_without_a_wide_form_are_refused_by_name),
        cmocka_unit_test(test_instructions_that_show_their_address_are_refused_by_name),
        cmocka_unit_test(test_undecodable_bytes_are_refused),
        cmocka_unit_test(test_avx512_is_refused_since_its_length_is_unsure),
        cmocka_unit_test(test_branches_into_the_displaced_bytes_are_refused),
        cmocka_unit_test(test_later_branches_to_the_entry_or_just_past_are_accepted),
        cmocka_unit_test(test_short_function_without_padding_is_refused),
        cmocka_unit_test(test_patch_too_long_for_a_detour_is_refused),
        cmocka_unit_test(test_detour_holds_nothing_needless),
        cmocka_unit_test(test_near_forms_are_used_to_the_very_end_of_their_reach),
        cmocka_unit_test(test_only_instruction_boundaries_are_translated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
