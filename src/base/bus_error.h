/* Survives the truncation of a file that we have mapped.
 *
 * A read past a mapped file's new end raises SIGBUS, as does an I/O error. The handler maps a
 * read-only page of zeros there, and the read goes on. A reader that must not act on such zeros
 * compares bus_error_count() before and after. */
#pragma once

#include <signal.h>

#include "base/common.h"

/* For a signal handler. Returns false if the signal has another cause. */
bool bus_error_repair(const siginfo_t *info);

/* Installs a handler for SIGBUS that does the repair, or else dies of the signal. */
void bus_error_guard(void);

/* How many pages have been replaced so far. */
unsigned bus_error_count(void);
