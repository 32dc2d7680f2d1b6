/* Maps an address to the DIEs that cover it: a compilation unit, a function, and its inlined calls.
 *
 * libdw's own searches do not suffice. dwarf_addrdie() needs a complete .debug_aranges, which clang
 * and cgo do not write; dwarf_getscopes() is linear, and misses namespaces and LTO output. */
#pragma once

#include <elfutils/libdw.h>

#include "base/common.h"

struct dwarf_scopes;

/* The DWARF must outlive the result. */
struct dwarf_scopes *dwarf_scopes_create(Dwarf *dwarf);
void dwarf_scopes_destroy(struct dwarf_scopes *scopes);

#define SCOPE_MAX_DEPTH 256

enum {
    SCOPE_UNIT,
    SCOPE_FUNCTION,
};

/* Fills the chain from the unit inward, and returns its length: 0 if no unit covers the address,
 * 1 if the unit describes no function there. */
size_t dwarf_scopes_find(struct dwarf_scopes *scopes, uint64_t address,
                         Dwarf_Die chain[SCOPE_MAX_DEPTH]);
