/* Maps the address of a static variable to its type. */
#pragma once

#include <elfutils/libdw.h>

#include "base/common.h"

struct dwarf_variables;

/* Reads every unit. The DWARF must outlive the result. */
struct dwarf_variables *dwarf_variables_create(Dwarf *dwarf);
void dwarf_variables_destroy(struct dwarf_variables *variables);

/* Sets `type` to that of the variable that starts at the address. False if there is none. */
bool dwarf_variables_find(const struct dwarf_variables *variables, uint64_t address,
                          Dwarf_Die *type);

/* Whether Rust's standard library declares the type. Its private fields have ordinary names, so
 * only their namespace tells them from the program's. */
bool dwarf_variables_is_library_type(const struct dwarf_variables *variables, Dwarf_Die *type);
