/* The modules that one address space has loaded now. */
#pragma once

#include "target/module_store.h"

struct loaded {
    struct module_store *store;
    VEC(const struct module *) modules; /* in order of address */
    const struct module *gate;          /* our own code in the process, or NULL */
    const struct module *jit;           /* stands for all other code */
    bool has_go;
    uint64_t generation; /* counts the changes */
};

/* Brings the list up to date. Empty maps, those of a dying process, change nothing. */
void loaded_update(struct loaded *loaded, pid_t tid, const struct maps *maps);
void loaded_release(struct loaded *loaded);

/* The module whose code holds the address, or NULL. */
const struct module *loaded_find(const struct loaded *loaded, uint64_t address);

/* The executable, or NULL. */
const struct module *loaded_main(const struct loaded *loaded);

bool loaded_has(const struct loaded *loaded, const struct module *module);
