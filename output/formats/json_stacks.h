/* Stacks, and the threads that have them, as JSON. */
#pragma once

#include <jansson.h>

#include "output/profile.h"

/* As text, since not every reader has 64-bit integers. */
json_t *json_address(uint64_t address);

/* An array with an object for each call, from the stack's site outward. */
json_t *json_stack(const struct profile *profile, const struct profile_stack *stack);

/* An array with an object for each of the process's threads, in the order of the text. */
json_t *json_thread_stacks(const struct profile *profile, const struct profile_process *process);

/* An array with an array of tids for each cycle of threads that wait for each other's mutexes. */
json_t *json_deadlocks(const struct profile_process *process);
