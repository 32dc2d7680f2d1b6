/* Rebuilds an ELF file from a process's memory, when the file itself is out of reach. That gives
 * its exported symbols, its unwind tables and its build id. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "target/process_view.h"

/* Fails with ENOEXEC only if the file is known not to be 64-bit ELF. */
MUST_CHECK int module_recover(const struct process_view *view, const struct mapping *mapping,
                              struct elf_file **file, struct failure *why);
