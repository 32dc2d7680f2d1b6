/* Names and lines from Go's pclntab, which survives strip because the runtime needs it. Reads the
 * format of Go 1.18 and later. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/source_line.h"

/* A zeroed struct means that the file has no pclntab. */
struct go_table {
    const struct elf_image *image;
    uint64_t text; /* the base of the functions' code offsets */
    uint64_t function_count;
    uint64_t names, units, files, values, functions; /* addresses of the subtables */
    uint64_t function_data; /* the base of funcdata offsets (go:func.*); 0 if unknown */
    bool is_1_20;           /* or later */
    uint8_t quantum;        /* the unit of pc deltas, in bytes */
};

struct go_table go_table_find(const struct elf_image *image, Elf *elf);

/* As namer_describe(), for an address in the file. */
size_t go_table_describe(const struct go_table *table, uint64_t address,
                         struct source_line lines[NAMER_MAX_LINES]);
