/* Machine code written in assembly language. */
#pragma once

#include "arch/code.h"

/* clang-format off */
#define CODE_AT(address, text) ({ \
    const uint8_t *start_, *end_; \
    __asm__(".arch armv8.8-a+sve+memtag+tme+ls64\n" \
            ".pushsection .rodata; .balign 4; 8001: " text "\n8002: .popsection\n" \
            "adrp %0, 8001b; add %0, %0, :lo12:8001b; adrp %1, 8002b; add %1, %1, :lo12:8002b" \
            : "=r"(start_), "=r"(end_)); \
    (struct code){address, start_, (size_t)(end_ - start_)}; \
})

/* With a label, the page would depend on where the linker puts the code. */
#define ADRP(number, pages) \
    ".inst 0x90000000 | ((" #pages ") & 3) << 29 | ((" #pages ") & 0x1ffffc) << 3 | " #number ";"
/* clang-format on */
