/* A module's machine code, read from its file by addresses in the process. */
#pragma once

#include "arch/code.h"
#include "symbols/module.h"

/* At most `size` bytes; none if the file does not have that address. `module` may be NULL. */
struct code module_code(const struct module *module, uint64_t address, size_t size);

/* The function that holds an address, according to its CFI; or an empty range. */
struct range module_function_at(const struct module *module, uint64_t address);
