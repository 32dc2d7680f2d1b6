/* A thread that sleeps on the gate's futex `presence`, and does nothing else. A stop of the
 * profiler, by a signal, a debugger or a freezer, takes it out of that sleep. So the gate can tell
 * a profiler that is stopped from one that is only slow, and need not wait for it. */
#pragma once

#include <pthread.h>

#include "base/failure.h"
#include "gate/layout.h"

/* All zeros is none. */
struct presence {
    struct gate_shared *shared;
    pthread_t thread;
    atomic_bool is_ending;
};

/* Returns once the thread sleeps. `presence` must not move afterwards. */
MUST_CHECK int presence_start(struct presence *presence, struct gate_shared *shared,
                              struct failure *why);

void presence_stop(struct presence *presence);
