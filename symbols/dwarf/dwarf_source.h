/* Source names and locations from DIEs. Strings last as long as the Dwarf handle, and NULL or 0
 * means unknown. */
#pragma once

#include <elfutils/libdw.h>

#include "base/common.h"

struct source_place {
    const char *directory; /* the prefix for `file`, or NULL if it needs none */
    const char *file;
    uint32_t line;
};

/* The location of an instruction in the line table: for inlined code, in the innermost callee. */
struct source_place dwarf_source_of_address(Dwarf_Die *unit, uint64_t address);

/* The call site of an inlined function. */
struct source_place dwarf_source_of_call(Dwarf_Die *unit, Dwarf_Die *inlined);

struct source_function {
    const char *name; /* bare: no namespace or class */
    const char *linkage_name;
    uint32_t start_line;
};

/* The names and the first line of a function, given its DIE or that of an inlined call of it. */
struct source_function dwarf_source_of_function(Dwarf_Die *scope);
