/* Sections by name. */
#pragma once

#include <gelf.h>

#include "base/common.h"

struct section {
    uint64_t address;
    const uint8_t *bytes; /* NULL if it is absent, empty or damaged; lasts as long as the handle */
    size_t size;
};

/* Decompresses it if need be. */
struct section section_read(Elf *elf, const char *name);

/* Whether it is there with some contents, which are not read. */
bool section_exists(Elf *elf, const char *name);
