/* The command after "--". All zeros is one that has not started. */
#pragma once

#include <sys/resource.h>

#include "options.h"
#include "signals.h"

struct command {
    pid_t pid;  /* 0 unless it is running */
    int status; /* as a shell gives it */
};

/* It gets the signal state and the limit on descriptors that we were started with. Its stdout
 * goes to stderr if the profile goes to stdout. */
MUST_CHECK int command_start(struct command *command, const struct options *options,
                             const struct signals *signals, const struct rlimit *descriptors,
                             struct failure *why);

void command_ended(struct command *command, int wait_status);

/* Passes on a signal of ours, unless the terminal has sent it to the command too. */
void command_forward(const struct command *command, const struct signalfd_siginfo *signal);

/* Waits for its end, passing signals on. */
void command_wait(struct command *command, const struct signals *signals);
