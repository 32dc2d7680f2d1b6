/* What a session does when it has begun to detach, and some thread does not stop. */
#pragma once

#include "session/process_table.h"

/* Whether we can exit now without harm to any process. Unless `in_a_hurry`, all their code must
 * also have been restored. */
bool leaving_is_safe(const struct process_table *processes, bool in_a_hurry);

/* Gives up waiting for the tracees that are left, and warns of what stays in them. Their threads
 * are detached as they stop, or by our exit. */
void leaving_give_up(struct process_table *processes, struct warnings *warnings);

/* Tells the user why we are still here, and what can be done about it. */
void leaving_explain_wait(const struct process_table *processes, bool command_runs);
