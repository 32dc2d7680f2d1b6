/* Notices when a process may have run an allocator's code without a hook, and then warns and marks
 * the heap. Private to probe/, except for probe_check_coverage(). */
#pragma once

#include <stdint.h>

struct probe;

/* Warns of the allocator calls that no hook sees, if there are any. */
void coverage_check_hooks(struct probe *probe);

/* The hooked function at `entry` was called, and its effect on the heap is unknown. */
void coverage_on_opaque_call(struct probe *probe, uint64_t entry);

/* A library has been loaded, and its code may run before it is searched and hooked. */
void coverage_on_early_run(struct probe *probe);

/* Call this after each search for functions to hook. */
void coverage_on_search(struct probe *probe);

/* Libraries were loaded or unloaded, and it is too late to find out which. */
void coverage_on_unknown_libraries(const struct probe *probe);

/* A process that was held from its start has to run before it is armed. */
void coverage_on_unarmed_start(const struct probe *probe);

/* Looks for code that belongs to no module, in the mappings as they were last read. */
void coverage_check_modules(const struct probe *probe);
