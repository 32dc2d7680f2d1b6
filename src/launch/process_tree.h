/* A launched command and all that descends from it. */
#pragma once

#include "procfs/file.h"

/* Appends the live descendants of the processes in `tree`, each parent before its children. */
void process_tree_complete(id_list *tree);

/* Sends SIGKILL to the processes of a completed tree, and to any that they made meanwhile. Returns
 * the pid of one that we may not kill, or 0. */
pid_t process_tree_kill(id_list *tree);
