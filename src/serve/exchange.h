/* How the server's thread gets a recording from the tracing thread, which never waits for it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "report/recording.h"

enum recording_kind {
    RECORDING_HEAP,
    RECORDING_MODULES,  /* the heap, and the modules that are loaded */
    RECORDING_THREADS,  /* a thread dump, which has no process if none could be read */
    RECORDING_CREATORS, /* the same of the stacks that made threads */
    RECORDING_RESIDENT, /* the heap with RESIDENT_SPACE, which is the slowest to make */
    RECORDING_KIND_COUNT,
};

struct exchange {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int wakeup; /* of the tracing thread */
    atomic_bool wanted;
    _Atomic enum recording_kind kind; /* of the recording that is wanted */
    bool closed;
    struct recording *recording;
};

struct exchange exchange_create(int wakeup);

/* Waits for a recording that is made after this call, for the caller to destroy. NULL once the
 * exchange is closed. */
struct recording *exchange_ask(struct exchange *exchange, enum recording_kind kind);

/* For the tracing thread, when `wanted` is set. */
void exchange_give(struct exchange *exchange, struct recording *recording);

void exchange_close(struct exchange *exchange);
