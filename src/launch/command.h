/* The command after "--". All zeros is one that has not started. */
#pragma once

#include <sys/resource.h>

#include "cli/options.h"
#include "runtime/signals.h"

struct command {
    pid_t pid;  /* 0 unless it is running */
    int status; /* as a shell gives it */
    int starter, witness;
    bool was_suspended; /* by the terminal, along with us */
};

/* Makes its process, which waits for command_proceed(). It gets the signal state and the limit on
 * descriptors that we were started with. Its stdout goes to stderr if the profile goes to stdout.
 */
MUST_CHECK int command_fork(struct command *command, const struct options *options,
                            const struct signals *signals, const struct rlimit *descriptors,
                            struct failure *why);

/* Lets it run the command, or else end. */
void command_proceed(struct command *command, bool run);

void command_ended(struct command *command, int wait_status);

/* For a signal of ours. If it is one that asks a program to end, sees to it that the command gets
 * it just once, and returns true. */
bool command_on_signal(struct command *command, const struct signalfd_siginfo *signal);

/* Waits for its end, passing signals on. */
void command_wait(struct command *command, const struct signals *signals);
