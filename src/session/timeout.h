/* --timeout: ends a launched command and its descendants, and keeps their threads' stacks. */
#pragma once

#include "session/process_table.h"

/* The processes that we trace give their stacks at their exit stops, which follow. Any others are
 * read now, and are added to the table if they are not in it. */
void timeout_end_tree(pid_t command, struct process_table *processes, struct module_store *modules,
                      struct warnings *warnings);
