/* The handler for our own crashes, which restores the target and detaches before we die. */
#pragma once

#include <signal.h>

/* On a crash, `rescue` runs on the calling thread, which must be the tracing thread, and we then
 * die of the same signal. `wakeup` wakes that thread: see base/wakeup.h. */
void crash_guard(void (*rescue)(void *context), void *context, int wakeup);

/* Restores the default action of the crash signals (SIGSEGV, SIGABRT and the like). */
void crash_unguard(void);

/* A crash of another thread, or a fatal signal sent by another process, is deferred until the
 * tracing thread calls this, at a point where its state is consistent. It then does not return. */
void crash_if_deferred(void);

/* Removes the crash signals from a set. */
void crash_remove_signals(sigset_t *set);
