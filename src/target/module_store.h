/* Every module that was seen in a run. They are kept, so that frames can be named at the end. */
#pragma once

#include "procfs/maps.h"
#include "symbols/module.h"

struct module_store;

/* `search` must outlive it. */
struct module_store *module_store_create(const struct debug_search *search);
void module_store_destroy(struct module_store *store);

/* The module for an executable mapping of the process that `tid` belongs to. */
const struct module *module_store_get(struct module_store *store, pid_t tid,
                                      const struct maps *maps, const struct mapping *mapping);

/* The module that stands for the code that the process has outside any file. */
const struct module *module_store_jit(struct module_store *store, pid_t tid);

/* Whether the module has this mapping's inode, address range and file offset. */
bool module_is_mapping(const struct module *module, const struct mapping *mapping);
