/* The tracer's own signals. Any that would end or stop it while it is attached must instead make it
 * let go of the target. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "base/failure.h"

/* What we were started with, which a command that we run must get too. */
struct signals {
    int fd;
    sigset_t inherited_mask;
    bool children_were_ignored;
};

/* Turns SIGCHLD and every signal that would end or stop us into input on `fd`. */
MUST_CHECK int signals_open(struct signals *signals, struct failure *why);

/* Does not block. */
bool signals_next(const struct signals *signals, struct signalfd_siginfo *signal);

/* In a forked child. */
void signals_restore(const struct signals *signals);

/* While on, a further SIGINT or SIGTERM ends us, unless it follows so closely that it is an echo of
 * the first. For slow work when no target is held. */
void signals_allow_quitting(bool on);
