/* Copies the DWARF and the symbol table of a file into memory, without its code and data. */
#pragma once

#include "symbols/elf/elf_file.h"

/* Returns an ELF file in which all other sections are empty. `size` gets the memory that it takes
 * once it is decompressed. Returns NULL if that is over `limit`, or if the file has changed. */
struct elf_file *debug_copy(const struct elf_file *file, uint64_t limit, size_t *size);
