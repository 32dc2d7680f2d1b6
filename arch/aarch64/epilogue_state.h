/* aarch64: what arch/epilogue.h remembers of a path. */
#pragma once

#include "base/common.h"
#include "cpu.h"

/* x19 to x30 are restored for the caller. */
#define FIRST_RESTORED 19

/* A place in the stack, as in struct frame_layout. */
struct stack_place {
    int base; /* 0 if the place is unknown */
    int32_t offset;
};

struct epilogue {
    struct stack_place sp;
    struct restored {
        /* Unless it is untouched, where its value was when the path began. */
        struct origin {
            bool is_touched;
            struct stack_place place;
        } origin;
        /* Where the path itself has saved it, as shrink-wrapped code does, and with what origin. */
        struct stack_place saved_at;
        struct origin saved;
    } registers[CPU_FRAME_LR + 1 - FIRST_RESTORED];
    /* The register that was last given a number, which may be the size of a large frame; or -1. */
    int number_register;
    uint64_t number;
};
