#include "symbols/dwarf/cfa_program.h"

#include <dwarf.h>

#include "symbols/elf/cursor.h"

#define PRIMARY_BITS 0xc0

/* A letter for each operand: `n` is a LEB128 number, `b` a block with such a length, and a digit
 * so many bytes. */
static const char *const OPERANDS[] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "nn",
    [DW_CFA_restore_extended] = "n",
    [DW_CFA_undefined] = "n",
    [DW_CFA_same_value] = "n",
    [DW_CFA_register] = "nn",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "nn",
    [DW_CFA_def_cfa_register] = "n",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "nb",
    [DW_CFA_offset_extended_sf] = "nn",
    [DW_CFA_def_cfa_sf] = "nn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "nn",
    [DW_CFA_val_offset_sf] = "nn",
    [DW_CFA_val_expression] = "nb",
    [CFA_NEGATE_RA_STATE] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "nn",
};

/* NULL for an unknown opcode. */
static const char *operands_of(uint8_t opcode)
{
    if (opcode & PRIMARY_BITS)
        return (opcode & PRIMARY_BITS) == DW_CFA_offset ? "n" : "";
    return opcode < COUNT_OF(OPERANDS) ? OPERANDS[opcode] : NULL;
}

void cfa_program_drop_signing(uint8_t *instructions, size_t size)
{
    struct cursor cursor = {.bytes = instructions, .left = size};
    while (cursor.left && !cursor.failed) {
        uint8_t *opcode = instructions + cursor.address;
        const char *operands = operands_of(CURSOR_READ(&cursor, uint8_t));
        if (!operands)
            return;
        if (*opcode == CFA_NEGATE_RA_STATE)
            *opcode = DW_CFA_nop;
        for (; *operands; operands++) {
            if (*operands == 'n')
                cursor_leb128(&cursor, false);
            else
                cursor_take(&cursor, *operands == 'b' ? cursor_leb128(&cursor, false)
                                                      : (uint64_t)(*operands - '0'));
        }
    }
}
