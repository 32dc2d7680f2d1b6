/* The global variables of one module, from its symbol tables and DWARF. For the use of one thread.
 * Addresses are the file's own. */
#pragma once

#include "symbols/names.h"

struct variables;

/* `names` must outlive it. */
struct variables *variables_create(struct names *names);
void variables_destroy(struct variables *variables);

/* Sets `extent` to that of the data symbol that holds the address. False if there is none. It is
 * quick, and reads no DWARF. */
bool variables_find(struct variables *variables, uint64_t address, struct range *extent);

/* The demangled name of that symbol, for the caller to free; or NULL. */
char *variables_name(struct variables *variables, uint64_t address);

/* The member of a large variable that holds the address, as a suffix for its name, such as ".db" or
 * ".shards[].index". The caller frees it. NULL if DWARF does not tell, or the variable's own name
 * says enough. The first call may read all of the module's DWARF. */
char *variables_member(struct variables *variables, uint64_t address);
