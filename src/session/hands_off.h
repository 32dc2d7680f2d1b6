/* What a session with --hands-off does in place of the stops that it does not get. It has one
 * process, and learns of that process's end or exec only afterwards. */
#pragma once

#include "session/process_table.h"

/* Looks for breakpoints that have vanished, which can no longer be done at the process's exit. Call
 * it at any time with the same `due`, which starts as 0. */
void hands_off_check_coverage(const struct process_table *processes, uint64_t *due);

/* Call this before the process's end is recorded. Nothing rules out an unseen exec before it. */
void hands_off_on_end(struct process_table *processes, struct warnings *warnings);

/* Call this after process_on_exec(). The new program has run for a while. */
void hands_off_on_exec(struct process *process, struct warnings *warnings);
