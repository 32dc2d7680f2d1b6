/* Stops the profiler's own growth before it uses up a memory limit, which the target may be under
 * too. It never lets it start again: the target may need the room at its next peak. */
#pragma once

#include "session/process_table.h"

/* Initialize it to all zeros. */
struct memory_guard {
    uint64_t due;
    uint64_t size;            /* our lowest RSS since the room was last read */
    uint64_t size_when_short; /* our anonymous memory when the room was first short; or 0 */
};

/* Call it after each round of work that may have made the processes' records grow. */
void memory_guard_check(struct memory_guard *guard, const struct process_table *processes,
                        uint64_t now);

/* Whether there is room to sum a recording, which even the briefest report of it takes. */
bool memory_guard_allows_recording(const struct process_table *processes);
