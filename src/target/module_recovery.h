/* Rebuilds an ELF file from a process's memory, when the file itself is out of reach. That gives
 * its exported symbols, its unwind tables and its build id. */
#pragma once

#include "procfs/maps.h"
#include "symbols/elf/elf_file.h"

MUST_CHECK int module_recover(pid_t tid, const struct maps *maps, const struct mapping *mapping,
                              struct elf_file **file, struct failure *why);
