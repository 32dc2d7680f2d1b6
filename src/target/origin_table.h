/* The root directories of the processes. One that is not ours is kept open only while a process
 * has a module that was loaded under it. */
#pragma once

#include "symbols/name_saver.h"

struct origin_table;

/* The arguments must outlive it. */
struct origin_table *origin_table_create(const struct debug_search *search,
                                         const struct background *background,
                                         struct name_saver *saver);
void origin_table_destroy(struct origin_table *table);

struct origin *origin_table_ours(struct origin_table *table);

/* The origin for the thread's root directory, or NULL if that cannot be opened. */
struct origin *origin_table_get(struct origin_table *table, pid_t tid);

/* Adds to the count of the loaded modules that have this origin. */
void origin_add_users(struct origin *origin, int change);

/* Whether it is about to be closed, and is the root of a mount namespace. No path then leads to its
 * files any more. Nor can a process be waiting to unmount it. */
bool origin_is_vanishing(const struct origin *origin);

/* Before the origin is closed, it must be searched for the module's file and its debug files. */
void origin_add_unfinished(struct origin *origin, const struct module *module);

void origin_table_close_unused(struct origin_table *table);

/* Adds to the count of the stored modules that have this origin, loaded or not. */
void origin_add_modules(struct origin *origin, int change);

/* Frees the closed origins that no module has. */
void origin_table_sweep(struct origin_table *table);
