/* Lets go of the target when the tracer crashes. */
#pragma once

#include <signal.h>

/* On a crash, `rescue` runs on this thread, which must be the one that traces, and we then die of
 * the same signal. NULL turns that off. */
void crash_guard(void (*rescue)(void *context), void *context);

/* A fatal signal that another process sent can wait until our state is whole. Call this wherever
 * it is: it does not return if there was one. */
void crash_if_asked(void);

/* Takes the signals of a crash out of a set. */
void crash_remove_signals(sigset_t *set);
