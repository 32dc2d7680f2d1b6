/* The rewriting of call frame instructions that libunwind does not know. */
#include <dwarf.h>

#include "symbols/dwarf/cfa_program.h"
#include "tests/unit/unit.h"

/* `signing` is each instruction that must go. Every other byte of that value is an operand. */
#define PROGRAM(signing)                                                                           \
    {                                                                                              \
        DW_CFA_advance_loc | 1, signing, DW_CFA_def_cfa_offset, CFA_NEGATE_RA_STATE,               \
            DW_CFA_offset | 29, 0x80, CFA_NEGATE_RA_STATE, DW_CFA_advance_loc2, 0,                 \
            CFA_NEGATE_RA_STATE, DW_CFA_expression, 30, 2, CFA_NEGATE_RA_STATE,                    \
            CFA_NEGATE_RA_STATE, DW_CFA_restore | 30, signing                                      \
    }

static void test_signing_is_dropped_and_operands_stay(void **state)
{
    (void)state;
    uint8_t program[] = PROGRAM(CFA_NEGATE_RA_STATE), expected[] = PROGRAM(DW_CFA_nop);
    cfa_program_drop_signing(program, sizeof program);
    assert_memory_equal(program, expected, sizeof program);
}

static void test_nothing_changes_past_an_unknown_or_cut_instruction(void **state)
{
    (void)state;
    uint8_t unknown[] = {DW_CFA_low_user, CFA_NEGATE_RA_STATE};
    cfa_program_drop_signing(unknown, sizeof unknown);
    assert_int_equal(unknown[1], CFA_NEGATE_RA_STATE);

    uint8_t cut[] = {DW_CFA_def_cfa_expression, 100, CFA_NEGATE_RA_STATE};
    cfa_program_drop_signing(cut, sizeof cut);
    assert_int_equal(cut[2], CFA_NEGATE_RA_STATE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_signing_is_dropped_and_operands_stay),
        cmocka_unit_test(test_nothing_changes_past_an_unknown_or_cut_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
