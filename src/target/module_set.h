/* The modules that one address space has ever had, which the module store therefore keeps. */
#pragma once

#include "symbols/module.h"

struct module_set;

/* A forked child may know of any module that its parent has had, so its set keeps the parent's.
 * `parent` may be NULL. */
struct module_set *module_set_create(struct module_set *parent);

/* For the tracing thread. */
void module_set_add(struct module_set *set, const struct module *module);

/* Shares the set with the owner of all the frames that point to its modules. The store may free
 * those once the set is released. The modules of a set that nobody adopts stay for the whole run.
 */
struct module_set *module_set_adopt(struct module_set *set);

/* Any thread may call it. */
void module_set_release(struct module_set *set);
