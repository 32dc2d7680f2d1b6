/* Processes by name. */
#pragma once

#include "base/failure.h"
#include "procfs/process.h"

/* The one live process, other than ours, that has this name or runs a program of this name. */
MUST_CHECK int lookup_process(const char *name, pid_t *pid, struct failure *why);

/* The same, but waits until there is one, and of several takes the oldest. */
MUST_CHECK int lookup_await_process(const char *name, pid_t *pid, struct failure *why);

/* "12 (nginx), 13 (nginx) and 5 more", for the caller to free. */
char *lookup_describe(const id_list *pids);
