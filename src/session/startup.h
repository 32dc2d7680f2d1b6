/* How a session gets its first processes: by attaching to one and its children, or by seizing a
 * command. Each process that is seized is awaited in the table until it has been armed. */
#pragma once

#include "cli/options.h"
#include "session/process_table.h"

/* Checks the target and the outputs, and touches neither. With -p, gives the target's pid. */
MUST_CHECK int startup_check(const struct options *options, pid_t *pid, struct failure *why);

/* Seizes the target, and its descendants if they are followed, and starts to hold them. A dry run
 * prints its report here, and seizes the target only if it has a seccomp filter to check. */
MUST_CHECK int startup_attach(const struct options *options, struct process_table *processes,
                              struct warnings *warnings, pid_t pid, struct failure *why);

/* A thread can fork unseen until it is seized. So once the awaited processes are armed, this lists
 * their children again, and seizes and starts to hold the new ones. */
void startup_seize_missed_children(const struct options *options, struct process_table *processes,
                                   struct warnings *warnings);

/* With --hands-off, starts to arm the new program of a process, which is already running. */
void startup_attach_after_exec(const struct options *options, struct process_table *processes,
                               struct process *process, struct tracee *tracee);

/* Seizes a command's process before its exec. It gets its probe at the exec. */
MUST_CHECK int startup_seize_command(struct process_table *processes, pid_t pid,
                                     struct failure *why);

/* What the user is told when profiling begins. */
void startup_print_caveats(const struct options *options);
void startup_print_target(const struct options *options, const struct process_info *target);
