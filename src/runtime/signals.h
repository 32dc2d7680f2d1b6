/* The tracer's own signals. Any that would end or stop it while it is attached must instead make it
 * let go of the target. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "base/failure.h"

struct signals;

/* Turns SIGCHLD and every signal that would end or stop us into input on signals_fd(). Call
 * signals_destroy() even on failure. */
MUST_CHECK int signals_open(struct signals **signals, struct failure *why);

/* The signals stay blocked. `signals` may be NULL. */
void signals_destroy(struct signals *signals);

int signals_fd(const struct signals *signals);

/* Takes the next pending signal, if there is one. Does not block. */
bool signals_next(const struct signals *signals, struct signalfd_siginfo *signal);

/* Gives a forked child the signal mask and the action for SIGCHLD that we were started with. */
void signals_restore(const struct signals *signals);

/* While on, a further SIGINT or SIGTERM ends us, unless it follows so closely that it is an echo of
 * the first. For slow work when no target is held. */
void signals_allow_quitting(bool on);
