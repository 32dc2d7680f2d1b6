/* The modules of the process of a core file, from the files that are at their paths now. */
#pragma once

#include "base/warnings.h"
#include "target/module_store.h"
#include "target/reader.h"

struct core_modules {
    module_list list; /* in order of address */
    struct background background;
    struct origin origin;
};

/* `executable` is a file to use in place of the program's path, or NULL; a failure means that it is
 * not the program. Any other file that is missing or has changed gets a warning, and no module.
 * The warning says what is `lost` with it. The modules' code also completes the threads' registers,
 * where it alone tells of a system call. Call core_modules_release() either way. */
MUST_CHECK int core_modules_load(struct core_modules *modules, struct reader *core,
                                 const char *executable, const struct debug_search *search,
                                 const char *lost, struct warnings *warnings, struct failure *why);

/* Adds the module of the vDSO, from its image in the core file, if that is there. */
void core_modules_add_vdso(struct core_modules *modules, struct reader *core);

void core_modules_release(struct core_modules *modules);
