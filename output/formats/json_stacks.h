/* The threads of a process and their stacks, as JSON. */
#pragma once

#include <jansson.h>

#include "output/profile.h"

/* An array with an object for each of the process's threads, in the order of the text. */
json_t *json_thread_stacks(const struct profile *profile, const struct profile_process *process);

/* An array with an array of tids for each cycle of threads that wait for each other's mutexes. */
json_t *json_deadlocks(const struct profile_process *process);
