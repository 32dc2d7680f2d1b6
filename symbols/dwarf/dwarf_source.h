/* What DWARF entries say of the source. Strings last as long as the DWARF, and NULL or 0 means
 * unknown. */
#pragma once

#include <elfutils/libdw.h>

#include "base/common.h"

struct source_place {
    const char *directory; /* to put before `file`, unless that stands alone */
    const char *file;
    uint32_t line;
};

/* The innermost place of an instruction. */
struct source_place dwarf_source_of_address(Dwarf_Die *unit, uint64_t address);

/* The place from which an inlined function was called. */
struct source_place dwarf_source_of_call(Dwarf_Die *unit, Dwarf_Die *inlined);

struct source_function {
    const char *name; /* bare: no namespace or class */
    const char *linkage_name;
    uint32_t start_line;
};

/* For a function or an inlined call. */
struct source_function dwarf_source_of_function(Dwarf_Die *scope);
