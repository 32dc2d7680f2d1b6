/* Reads the threads of a process that we do not trace, in one short stop. */
#pragma once

#include "base/warnings.h"
#include "report/recording.h"
#include "target/module_store.h"

/* Appends the threads, with their mutexes' owners found. The frames' modules are in `store`. The
 * process is not traced when this returns. Signals must be blocked as ptrace/pause.h says. */
MUST_CHECK int paused_threads_read(pid_t pid, struct module_store *store, recorded_threads *threads,
                                   struct warnings *warnings, struct failure *why);
