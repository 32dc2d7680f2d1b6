/* Finds ELF sections by name. */
#pragma once

#include <gelf.h>

#include "base/common.h"

struct section {
    uint64_t address;
    const uint8_t *bytes; /* NULL if it is absent, empty or damaged; lasts as long as the handle */
    size_t size;
};

/* Reads a section, and decompresses it if it is SHF_COMPRESSED. */
struct section section_read(Elf *elf, const char *name);

/* Whether the section exists and has contents in the file. It does not read them. */
bool section_exists(Elf *elf, const char *name);

bool sections_have_dwarf(Elf *elf);

/* The size of .symtab with its strings, or 0 if there is none. */
uint64_t sections_symtab_size(Elf *elf);
