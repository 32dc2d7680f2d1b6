/* Tells from a stopped thread's registers whether it waited in a system call. */
#pragma once

#include "arch/registers.h"

/* A stop takes a thread out of its wait, and leaves the call's number and arguments in place. */
bool waiting_was_interrupted(const struct registers *registers);

/* For the exit stop of a killed thread. If it got a CPU late, the thread or child that it waited
 * for may have died first, and the wait then has a result. */
bool waiting_lasted_until_kill(const struct registers *registers);
