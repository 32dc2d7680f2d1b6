/* How the server's thread gets a recording from the tracing thread, which never waits for it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "report/recording.h"

struct exchange {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int wakeup; /* of the tracing thread */
    atomic_bool wanted;
    atomic_bool with_residency; /* of the recording that is wanted */
    bool closed;
    struct recording *recording;
};

struct exchange exchange_create(int wakeup);

/* Waits for a recording that is made after this call, for the caller to destroy. NULL once the
 * exchange is closed. */
struct recording *exchange_ask(struct exchange *exchange, bool with_residency);

/* For the tracing thread, when `wanted` is set. */
void exchange_give(struct exchange *exchange, struct recording *recording);

void exchange_close(struct exchange *exchange);
