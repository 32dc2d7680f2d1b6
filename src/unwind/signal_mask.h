/* Keeps libunwind from blocking signals.
 *
 * libunwind calls sigprocmask() to block every signal while it looks up a frame's CFI, and has no
 * run-time switch for that. It costs two system calls a frame. Worse, the look-up reads the
 * target's mapped files, and a fault while SIGBUS is blocked would kill us without running the
 * crash handler.
 *
 * So signal_mask.c defines sigprocmask(), in place of the C library's. The override is confined to
 * one thread, for the length of one unwind. At any other time it just calls pthread_sigmask(), and
 * our own code calls that directly. libunwind blocks signals for the sake of handlers that unwind,
 * and none of ours does. */
#pragma once

#include <stdbool.h>

/* While on, sigprocmask() does nothing in the calling thread. */
void signal_mask_freeze(bool on);
