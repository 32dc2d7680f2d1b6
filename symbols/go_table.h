/* Names and lines from the table that the Go runtime keeps for itself, which strip leaves alone.
 * Reads the format of Go 1.18 and later. */
#pragma once

#include "symbols/elf_image.h"

/* All zeros is none. */
struct go_table {
    const struct elf_image *image;
    uint64_t text; /* what the functions' offsets count from */
    uint64_t function_count;
    uint64_t names, units, files, values, functions; /* addresses of its parts */
    uint8_t quantum;                                 /* the unit of steps in code */
};

struct go_table go_table_find(const struct elf_image *image, Elf *elf);

struct go_place {
    const char *function; /* NULL if the address is in none */
    const char *file;
    uint32_t line; /* of inlined code, its own; the function is the one around it */
};

struct go_place go_table_describe(const struct go_table *table, uint64_t address);
