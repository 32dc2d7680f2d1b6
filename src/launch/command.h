/* The command after "--": starting it, passing signals on to it, and waiting for it. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "runtime/signals.h"

struct command;

/* Starts nothing yet. `words` ends in NULL, and must outlive the result. The command will get
 * `descriptors` as its RLIMIT_NOFILE, and with `stdout_to_stderr` our stderr as its stdout. */
struct command *command_create(char **words, struct rlimit descriptors, bool stdout_to_stderr);
void command_destroy(struct command *command);

/* Forks the command's process, which waits for command_proceed() so that it can be seized first. It
 * gets the signal state that we were started with. */
MUST_CHECK int command_fork(struct command *command, const struct signals *signals,
                            struct failure *why);

/* With `run`, the process goes on to exec the command; without, it exits. */
void command_proceed(struct command *command, bool run);

/* The command's pid, or 0 if it is not running. */
pid_t command_pid(const struct command *command);

/* Records the command's wait status, when the caller has reaped it. */
void command_ended(struct command *command, int wait_status);

/* Handles a signal that we received. If it is SIGINT, SIGTERM, SIGHUP or SIGQUIT and the command is
 * running, makes sure that the command gets it exactly once, and returns true. */
bool command_on_signal(struct command *command, const struct signalfd_siginfo *signal);

/* Waits for the command to end, forwarding signals. Returns false if the deadline, which may be
 * NEVER, came first. */
bool command_wait_until(struct command *command, const struct signals *signals, uint64_t deadline);

/* As a shell gives it; 0 if the command has not ended, or never started. */
int command_status(const struct command *command);
