/* The constants of the gate's layout that enter.S and gate.ld.in share with the C code. Each *_AT
 * is an offset from the start of the code mapping. */
#pragma once

#include "page_sizes.h"

/* The mappings must start at a page, whatever size the kernel's pages have. */
#define GATE_WHOLE_PAGES(size) (((size) + CPU_LARGEST_PAGE - 1) & ~(CPU_LARGEST_PAGE - 1))

#define GATE_IMAGE_AT 0x100
#define GATE_SLOTS_AT (GATE_CODE_SIZE - 0x18000)
#define GATE_CODE_SIZE GATE_WHOLE_PAGES(0x1c000)
#define GATE_LOCAL_AT GATE_CODE_SIZE
#define GATE_LOCAL_SIZE GATE_WHOLE_PAGES(0x11000)
#define GATE_SHARED_AT (GATE_LOCAL_AT + GATE_LOCAL_SIZE)

#define GATE_RANDOM_STATES 1024
#define GATE_FILTER_SIZE 0x100000
#define GATE_FILTER_SHIFT 4

/* An offset in struct gate_hook. */
#define GATE_HOOK_DETOUR 32

/* Offsets in struct gate_call, counted from the end of its registers. GATE_CALL_REST is the size of
 * all that follows the registers. */
#define GATE_CALL_HOOK 0
#define GATE_CALL_RANDOM 8
#define GATE_CALL_NEXT_PC 16
#define GATE_CALL_REST 88
