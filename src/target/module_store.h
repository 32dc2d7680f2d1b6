/* The modules that were seen in a run. They stay while they have a keeper, such as a module set, so
 * that frames can be named later. Their files do not: see symbols/name_saver.h. */
#pragma once

#include "symbols/module.h"
#include "target/process_view.h"

struct module_store;

typedef VEC(const struct module *) module_list;

/* `search` must outlive it. */
struct module_store *module_store_create(const struct debug_search *search);
void module_store_destroy(struct module_store *store);

/* From now on a process may be waiting for the tracing thread, so slow files are read by workers.
 * They signal `wakeup`. Only the first call counts. */
void module_store_use_workers(struct module_store *store, int wakeup);

/* The origin of the thread's files. If its root is out of reach, that is `earlier`, or else our own
 * root. Call module_store_release() afterwards, if only with an empty list. */
struct origin *module_store_origin(struct module_store *store, pid_t tid, struct origin *earlier);

/* Each of the next three keeps the module's files open until a module_store_release(). */

/* The module that an executable mapping is code of. `of_file` is from module_place_find_file().
 * NULL if that is another mapping, and `code` turns out not to be of its file. */
const struct module *module_store_get(struct module_store *store, const struct process_view *view,
                                      const struct mapping *code, const struct mapping *of_file);

/* The module that stands for the code that the process has outside any file. */
const struct module *module_store_jit(struct module_store *store, const struct process_view *view);

/* For a module that is in use already. */
void module_store_hold(const struct module *module);

/* Closes the files that no process needs any more, after it has saved their names. */
void module_store_release(struct module_store *store, const module_list *modules);

/* Whether the mapping is still code of the module. The arguments are as for module_store_get(). */
bool module_has_mapping(const struct module *module, const struct mapping *code,
                        const struct mapping *of_file);
