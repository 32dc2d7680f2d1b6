/* Names and lines from the table that the Go runtime keeps for itself, which strip leaves alone.
 * Reads the format of Go 1.18 and later. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/namer.h"

/* All zeros is none. */
struct go_table {
    const struct elf_image *image;
    uint64_t text; /* what the functions' offsets count from */
    uint64_t function_count;
    uint64_t names, units, files, values, functions; /* addresses of its parts */
    uint64_t function_data; /* what offsets of inline trees count from; 0 if unknown */
    bool is_1_20;           /* or later */
    uint8_t quantum;        /* the unit of steps in code */
};

struct go_table go_table_find(const struct elf_image *image, Elf *elf);

/* As namer_describe(), for an address in the file. */
size_t go_table_describe(const struct go_table *table, uint64_t address,
                         struct source_line lines[NAMER_MAX_LINES]);
