/* Names the member of a static variable that lies at an address, by descending through its type. */
#pragma once

#include "symbols/dwarf/dwarf_variables.h"

/* As variables_member(), for an address in the variable that has this extent. */
char *dwarf_members_describe(const struct dwarf_variables *variables, struct range extent,
                             uint64_t address);
