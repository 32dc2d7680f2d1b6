/* A bound on the memory that reading DWARF may take. libdw inflates every compressed section when
 * it opens a file, so the cost has to be estimated beforehand, from the section headers. */
#pragma once

#include <libelf.h>

#include "base/common.h"

/* In bytes. */
struct dwarf_allowance {
    uint64_t limit; /* may be changed at any time */
    uint64_t spent; /* on the files that are open; whoever closes one subtracts its cost */
    uint64_t most_spent;
    uint64_t needed; /* the lowest limit that would have let one more file in; 0 if none was out */
};

/* Returns whether the file fits. If so it spends its cost, and adds that to `*taken`. `allowance`
 * may be NULL, here and below, for no limit. */
bool dwarf_allowance_take(struct dwarf_allowance *allowance, Elf *elf, uint64_t *taken);

/* Whether there is room to run a downloader. Nothing is spent, since that process ends. */
bool dwarf_allowance_may_fetch(struct dwarf_allowance *allowance);
