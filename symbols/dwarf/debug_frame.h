/* CFI from .debug_frame, for code that .eh_frame does not cover. */
#pragma once

#include "symbols/module.h"

/* As elf_file_find_fde(), but searches the .debug_frame of the module or of its debug file. The
 * first call has the whole section converted and indexed in the background, and waits a moment for
 * that. Until it is done, nothing is found. */
bool debug_frame_find_fde(const struct module *module, uint64_t address, struct elf_fde *fde);

/* Starts on the conversion, if the module has the section itself and so is likely to need it.
 * Returns the job for that, or NULL. */
const struct job *debug_frame_prefetch(const struct module *module);

/* Frees the converted section. That there is none is remembered. */
void debug_frame_release(struct elf_file *file);
