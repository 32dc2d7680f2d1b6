/* Every module that was seen in a run. They are kept, so that frames can be named at the end. */
#pragma once

#include "symbols/module.h"
#include "trace/procfs.h"

struct module_store;

struct module_store *module_store_create(void);
void module_store_destroy(struct module_store *store);

/* The module for an executable mapping of the process that `tid` belongs to. */
const struct module *module_store_get(struct module_store *store, pid_t tid,
                                      const struct maps *maps, const struct mapping *mapping);

/* Whether the module is that mapping. */
bool module_is_mapping(const struct module *module, const struct mapping *mapping);
