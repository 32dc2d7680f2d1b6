/* What the relocator refuses, and the sizes and addresses that it reports. */
#include <errno.h>

#include "machine_code.h"
#include "tests/unit/unit.h"

#define ENTRY UINT64_C(0x7f0000000000)
#define NEAR (ENTRY + 0x1000)
#define FAR (ENTRY + 0x4000000)
#define CODE(text) CODE_AT(ENTRY, text)

static void assert_refused(struct code code, const char *reason)
{
    struct detour detour;
    struct failure why;
    assert_int_equal(detour_build(code, 4, NEAR, &detour, &why), -ENOTSUP);
    if (!strstr(why.cause, reason))
        fail_msg("\"%s\" does not mention \"%s\"", why.cause, reason);
}

/* The size of the detour, or the error. */
static int size_at(uint64_t address, struct code code)
{
    struct detour detour;
    struct failure why;
    int result = detour_build(code, 1, address, &detour, &why);
    assert_true(result < 0 || detour.displaced == 4);
    return result < 0 ? result : (int)detour.size;
}

static void test_landing_pads_are_known(void **state)
{
    (void)state;
    assert_int_equal(code_landing_pad(CODE("bti c; ret")), 4);
    assert_int_equal(code_landing_pad(CODE("bti j; ret")), 4);
    assert_int_equal(code_landing_pad(CODE("bti jc; ret")), 4);
    assert_int_equal(code_landing_pad(CODE("paciasp; ret")), 4);
    assert_int_equal(code_landing_pad(CODE("pacibsp; ret")), 4);
    assert_int_equal(code_landing_pad(CODE("bti; ret")), 0);
    assert_int_equal(code_landing_pad(CODE("nop; bti c")), 0);
    assert_int_equal(code_landing_pad((struct code){0}), 0);
    assert_refused(CODE("bti j; ret"), "`bti` must stay");
}

static void test_calls_are_refused_only_if_displaced(void **state)
{
    (void)state;
    assert_refused(CODE("bl . + 64"), "a call");
    assert_refused(CODE("blr x1"), "a call");
    assert_refused(CODE("blraa x1, x2"), "a call");
    assert_refused(CODE("blrabz x1"), "a call");
    assert_int_equal(size_at(NEAR, CODE("nop; bl . + 64")), 8);
}

static void test_instructions_that_show_their_address_are_refused_by_name(void **state)
{
    (void)state;
    assert_refused(CODE("svc 0"), "`svc`");
    assert_refused(CODE("brk 1000"), "breakpoint (brk)");
    assert_refused(CODE("hlt 0"), "`hlt`");
    assert_refused(CODE("udf 7"), "`udf`");
    assert_refused(CODE("tstart x0"), "`tstart`");
    assert_refused(CODE("hint 39"), "`pacm`");
    assert_refused(CODE(".inst 0xdac1a3fe"), "`paciasppc`");
    assert_refused(CODE("ldr x0, ."), "its own first bytes");
    assert_refused(CODE("ldr q0, . - 12"), "its own first bytes");
    assert_int_equal(size_at(NEAR, CODE("ldr x0, . - 8")), 8);
}

static void test_parts_of_a_sequence_are_refused_and_whole_atomics_are_not(void **state)
{
    (void)state;
    assert_refused(CODE("ldxr x1, [x0]"), "`ldxr`");
    assert_refused(CODE("ldaxrb w1, [x0]"), "`ldxr`");
    assert_refused(CODE("ldxp x1, x2, [x0]"), "`ldxr`");
    assert_refused(CODE("stlxr w2, x1, [x0]"), "`stxr`");
    assert_refused(CODE("stxp w3, w1, w2, [x0]"), "`stxr`");
    assert_refused(CODE("movprfx z0, z1; add z0.b, p0/m, z0.b, z2.b"), "`movprfx`");
    assert_refused(CODE("movprfx z0.s, p0/z, z1.s; add z0.s, p0/m, z0.s, z2.s"), "`movprfx`");
    assert_refused(CODE("cpyp [x0]!, [x1]!, x2!; cpym [x0]!, [x1]!, x2!; cpye [x0]!, [x1]!, x2!"),
                   "`cpy`");
    assert_refused(CODE("setp [x0]!, x1!, x2; setm [x0]!, x1!, x2; sete [x0]!, x1!, x2"), "`set`");
    assert_int_equal(size_at(NEAR, CODE("casal x1, x2, [x0]")), 8);
    assert_int_equal(size_at(NEAR, CODE("caspal x2, x3, x4, x5, [x0]")), 8);
    assert_int_equal(size_at(NEAR, CODE("ldadd x1, x2, [x0]")), 8);
    assert_int_equal(size_at(NEAR, CODE("stlr x1, [x0]")), 8);
}

static void test_unknown_branches_and_broken_code_are_refused(void **state)
{
    (void)state;
    assert_refused(CODE("eret"), "cannot be decoded");
    assert_refused(CODE("hvc 0"), "cannot be decoded");
    assert_refused(CODE(".inst 0xf4010040"), "cannot be decoded"); /* cbgt x0, x1, . + 8 */
    assert_refused(CODE(".inst 0x02000000"), "cannot be decoded");
    assert_refused(CODE(".byte 0x1f, 0x20"), "cannot be decoded");
    assert_refused(CODE_AT(ENTRY + 2, "nop"), "cannot be decoded");
    assert_refused((struct code){.address = ENTRY}, "shorter than 4 bytes");
}

static void test_only_a_branch_to_itself_leads_into_the_displaced_instruction(void **state)
{
    (void)state;
    assert_refused(CODE("b ."), "`b` at offset 0 leads into");
    assert_refused(CODE("cbz x0, ."), "`cbz` at offset 0 leads into");
    assert_int_equal(size_at(NEAR, CODE("nop; cbz x0, . - 4")), 8);
}

static void test_detour_holds_nothing_needless(void **state)
{
    (void)state;
    assert_int_equal(size_at(FAR, CODE("ret")), 4);
    assert_int_equal(size_at(FAR, CODE("b . + 64")), 4);
    assert_int_equal(size_at(FAR, CODE("b.al . + 64")), 4);
    assert_int_equal(size_at(FAR, CODE(ADRP(0, 1))), 8);
    assert_int_equal(size_at(FAR, CODE("ldr x0, . + 64")), 12);
    assert_int_equal(size_at(FAR, CODE("ldr x0, . + 68")), 16);
    assert_int_equal(size_at(FAR, CODE("bc.eq . + 64")), 12);
}

static void test_each_form_is_used_to_the_very_end_of_its_reach(void **state)
{
    (void)state;
    const struct {
        struct code code;
        uint64_t reach;
        int within, beyond;
    } forms[] = {
        {CODE("tbz x0, 0, . + 8"), 1 << 15, 8, 12}, {CODE("cbz x0, . + 8"), 1 << 20, 8, 12},
        {CODE("b.eq . + 8"), 1 << 20, 8, 12},       {CODE("adr x0, . + 8"), 1 << 20, 8, 12},
        {CODE("ldr w0, . + 8"), 1 << 20, 8, 12},    {CODE("ldr d0, . + 8"), 1 << 20, 8, -ERANGE},
        {CODE("b . + 8"), 1 << 27, 4, -ERANGE},     {CODE("nop"), 1 << 27, 8, -ERANGE},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        /* After the nop, the jump back is as far from its target as the two addresses are. */
        uint64_t target = i + 1 < COUNT_OF(forms) ? ENTRY + 8 : ENTRY, reach = forms[i].reach;
        assert_int_equal(size_at(target + reach, forms[i].code), forms[i].within);
        assert_int_equal(size_at(target + reach + 4, forms[i].code), forms[i].beyond);
        assert_int_equal(size_at(target - reach + 4, forms[i].code), forms[i].within);
        assert_int_equal(size_at(target - reach, forms[i].code), forms[i].beyond);
    }
    assert_int_equal(size_at(ENTRY + 0xffc, CODE(ADRP(0, -0x100000))), 8);
    assert_int_equal(size_at(ENTRY + 0x1000, CODE(ADRP(0, -0x100000))), -ERANGE);
}

static void test_only_the_instructions_of_a_detour_are_translated(void **state)
{
    (void)state;
    struct detour detour;
    struct failure why;
    assert_int_equal(detour_build(CODE("cbz x0, . + 64"), 4, FAR, &detour, &why), 0);
    const uint64_t originals[] = {ENTRY, ENTRY + 64, ENTRY + 4};
    uint64_t pc;
    for (size_t i = 0; i < COUNT_OF(originals); i++) {
        assert_true(detour_to_original(&detour, FAR + 4 * i, &pc));
        assert_int_equal(pc, originals[i]);
        assert_false(detour_from_original(&detour, originals[i], &pc));
    }
    assert_false(detour_to_original(&detour, FAR + 2, &pc));
    assert_false(detour_to_original(&detour, FAR + detour.size, &pc));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_landing_pads_are_known),
        cmocka_unit_test(test_calls_are_refused_only_if_displaced),
        cmocka_unit_test(test_instructions_that_show_their_address_are_refused_by_name),
        cmocka_unit_test(test_parts_of_a_sequence_are_refused_and_whole_atomics_are_not),
        cmocka_unit_test(test_unknown_branches_and_broken_code_are_refused),
        cmocka_unit_test(test_only_a_branch_to_itself_leads_into_the_displaced_instruction),
        cmocka_unit_test(test_detour_holds_nothing_needless),
        cmocka_unit_test(test_each_form_is_used_to_the_very_end_of_its_reach),
        cmocka_unit_test(test_only_the_instructions_of_a_detour_are_translated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
