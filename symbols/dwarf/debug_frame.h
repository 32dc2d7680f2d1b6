/* CFI from .debug_frame, for code that .eh_frame does not cover. */
#pragma once

#include "symbols/module.h"

/* As elf_file_find_fde(), but searches the .debug_frame of the module or of its debug file. The
 * first call converts and indexes the whole section. */
bool debug_frame_find_fde(const struct module *module, uint64_t address, struct elf_fde *fde);
