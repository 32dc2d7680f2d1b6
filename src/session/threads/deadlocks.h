/* Finds the owners of the mutexes that a process's threads wait for, and the cycles among them. */
#pragma once

#include "report/recording.h"

/* Call it once, after the threads have been described. Unless `is_whole`, the process may have had
 * threads that are not in the list, and so no owner is said to be gone. */
void deadlocks_find(recorded_threads *threads, bool is_whole);
