/* The hooks of one address space, kept up to date as its modules come and go. */
#pragma once

#include "base/warnings.h"
#include "hooks/hook.h"
#include "target/address_space.h"

struct hook_table;

/* The signatures must outlive it. */
struct hook_table *hook_table_create(struct signatures signatures);
struct hook_table *hook_table_copy(const struct hook_table *table);
void hook_table_destroy(struct hook_table *table);

/* A module has been loaded, and awaits hook_table_search(). */
void hook_table_add_module(struct hook_table *table, const struct module *module);

/* A module is no longer loaded. Its hooks stay until the caller removes them, since their code may
 * only have moved to another mapping. */
void hook_table_remove_module(struct hook_table *table, const struct module *module);

const module_list *hook_table_unsearched(const struct hook_table *table);

/* Adds the hooks of the modules that have not been searched yet. */
void hook_table_search(struct hook_table *table, const struct address_space *space);

/* Gives up on a hook that cannot be placed. That leaves a gap, unless other hooks see its calls. */
void hook_table_skip(struct hook_table *table, struct hook *hook, const struct address_space *space,
                     const struct failure *why);

/* Whether the process has allocator calls that no hook may see. Adds a warning for each such gap. A
 * gap outlasts its module, and a copy of the table has it too. */
bool hook_table_report_gaps(const struct hook_table *table, struct warnings *warnings);

/* The same for the calls of mmap and its kin that only resident_space needs. */
bool hook_table_report_mapping_gaps(const struct hook_table *table, struct warnings *warnings);

/* Whether the calls in any gap of the first kind may free blocks. */
bool hook_table_misses_frees(const struct hook_table *table);

/* The pointer is the same for as long as the table lasts. */
hook_list *hook_table_list(struct hook_table *table);

/* Whether some hook is still in the state HOOK_WANTED. */
bool hook_table_has_wanted(const struct hook_table *table);

/* Whether an allocating function is hooked or about to be. */
bool hook_table_has_allocator(const struct hook_table *table);

/* Whether one of the searched modules holds a sanitizer's runtime. */
bool hook_table_has_sanitizer(const struct hook_table *table);

/* The first function of --alloc or --free that no module defines, or NULL. */
const struct signature *hook_table_missing_custom(const struct hook_table *table);

/* Whether the functions are those of --alloc and --free. */
bool hook_table_is_custom(const struct hook_table *table);
