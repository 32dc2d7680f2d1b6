/* x86-64: the lengths of common pieces of code, and the registers' roles in a call. */
#pragma once

#define CALL_MAX_BYTES 7
#define DIRECT_CALL_BYTES 5
#define STUB_MAX_BYTES 16
#define THREAD_START_BYTES 32

/* As numbered in struct frame_registers. A call preserves rbx, rbp, rsp and r12 to r15. */
#define ARGUMENT_REGISTERS 5, 4, 1, 2, 8, 9
#define PRESERVED_REGISTER_MASK UINT64_C(0xf0c8)
