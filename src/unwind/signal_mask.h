/* libunwind blocks every signal around each step. That costs two system calls a frame, and a fault
 * in there would kill us without running the crash handler. */
#pragma once

#include <stdbool.h>

/* While on, sigprocmask() does nothing in this thread. */
void masking_suppress(bool on);
