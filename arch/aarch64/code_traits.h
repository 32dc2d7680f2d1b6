/* aarch64: the lengths of common pieces of code, and the registers' roles in a call. */
#pragma once

#define CALL_MAX_BYTES 4
#define DIRECT_CALL_BYTES 4
#define STUB_MAX_BYTES 24 /* bti, adrp, ldr, add, autia1716, br */
#define THREAD_START_BYTES 96

/* As numbered in struct frame_registers. A call preserves x19 to x29, and sp. */
#define ARGUMENT_REGISTERS 0, 1, 2, 3, 4, 5, 6, 7
#define PRESERVED_REGISTER_MASK UINT64_C(0xbff80000)
