/* A module's machine code, read from its file by addresses in the process. */
#pragma once

#include "arch/flow.h"
#include "symbols/module.h"

/* At most `size` bytes; none if the file does not have that address. `module` may be NULL. */
struct code module_code(const struct module *module, uint64_t address, size_t size);

/* The function that holds an address, according to its CFI; or an empty range. */
struct range module_function_at(const struct module *module, uint64_t address);

/* The rest are the functions of arch/code.h and arch/flow.h, for the module_code() of a range. Each
 * decodes only once for all the processes that load the file. `branches` must be empty. */
void module_find_branches(const struct module *module, struct range function,
                          branch_list *branches);
bool module_only_jumps(const struct module *module, struct range function, struct branch *jump);
struct basic_block module_read_block(const struct module *module, uint64_t address,
                                     register_set constants);
