/* Notices when a process may have run an allocator's code without a hook, and then warns and marks
 * the heap. Private to probe/. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct hook;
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

enum breakpoint_state {
    BREAKPOINT_IS_THERE,
    BREAKPOINT_IS_LOST,
    BREAKPOINT_IS_UNREADABLE,
};

/* Compares an armed hook's breakpoint with the process's code. */
enum breakpoint_state coverage_compare_breakpoint(const struct probe *probe,
                                                  const struct hook *hook);

/* Looks for breakpoints that have vanished from code that is still loaded. `tid` is a thread that
 * still has the process's memory. */
void coverage_check_breakpoints(const struct probe *probe, pid_t tid);

/* Looks for code that belongs to no module, in the mappings as they were last read. */
void coverage_check_modules(const struct probe *probe);
