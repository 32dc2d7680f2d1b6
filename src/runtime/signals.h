/* The tracer's own signals. Any that would end or stop it while it is attached must instead make it
 * detach cleanly. */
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

/* While on, another SIGINT or SIGTERM kills us. One that comes within a second of this call is
 * ignored, as a likely duplicate of the signal that ended profiling. For slow work after the target
 * has been detached. */
void signals_allow_quitting(bool on);
