/* Machine code written as a string literal. */
#pragma once

#include "arch/code.h"

#define CODE_AT(address, text) ((struct code){address, (const uint8_t *)(text), sizeof(text) - 1})

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define NOP5 "\x0f\x1f\x44\x00\x00"
#define RET "\xc3"
