/* A module that is known only from a saved profile. Its file may be gone, so it is a stand-in with
 * the build id, by which a namer finds the debug file. */
#pragma once

#include "symbols/module.h"

struct absent_module {
    const char *path, *build_id; /* untrusted */
    struct range code;    /* as the profile has it; empty if only the file's own addresses matter */
    uint64_t file_offset; /* of code.start */
    uint64_t link_address; /* code.start as the file has it, or 0 if that is unknown */
};

/* Fails unless there is a debug file of that build, and it shows where the code lay. `origin` must
 * outlive the module. */
MUST_CHECK int absent_module_open(const struct absent_module *absent, struct origin *origin,
                                  struct module *module, struct failure *why);
void absent_module_close(struct module *module);
