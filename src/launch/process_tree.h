/* A launched command and all that descends from it. */
#pragma once

#include "base/map.h"
#include "procfs/file.h"

struct tree_member {
    pid_t pid;
    uint64_t start_ticks;
};

/* False once it has been reaped: another process may then have its pid. */
bool tree_member_exists(struct tree_member member);

struct process_tree {
    VEC(struct tree_member) members; /* each parent before its children */
    struct map seen;                 /* start ticks by pid, of members and of our other children */
};

/* Its first member is `command`, our child. From now on we are the subreaper of the tree's orphans.
 */
struct process_tree process_tree_begin(pid_t command);
void process_tree_release(struct process_tree *tree);

/* Adds a tracee of ours, which may no longer descend from the command, unless it is a member. */
void process_tree_add(struct process_tree *tree, pid_t pid);

/* Adds the live descendants of the members, and the orphans that have come to us. */
void process_tree_complete(struct process_tree *tree);

/* Sends SIGKILL to the members that still exist, and to any process that they made meanwhile.
 * Returns the pid of one that we may not kill, or 0. */
pid_t process_tree_kill(struct process_tree *tree);
