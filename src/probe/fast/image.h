/* The gate's code, which is built into the tracer. */
#pragma once

#include "arch/code.h"
#include "symbols/elf/elf_file.h"

/* Addresses are offsets from the start of the gate's memory. */
struct image {
    struct elf_file *elf;
    struct code code;
    uint64_t enter, call_through;
    uint64_t hash;
};

MUST_CHECK int image_open(struct image *image, struct failure *why);
void image_close(struct image *image);
