/* Unwind information that only debuggers were meant to read. */
#pragma once

#include "symbols/module.h"

/* As elf_file_find_fde(), in the .debug_frame of the module or of its debug file. The first call
 * reads all of that. */
bool debug_frame_find_fde(const struct module *module, uint64_t address, struct elf_fde *fde);
