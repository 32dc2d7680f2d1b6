/* The call frame instructions of an FDE. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* DW_CFA_AARCH64_negate_ra_state: from here on the return address is signed, or no longer. */
#define CFA_NEGATE_RA_STATE 0x2d

/* Makes a DW_CFA_nop of each such instruction, as far as the others are known. */
void cfa_program_drop_signing(uint8_t *instructions, size_t size);
