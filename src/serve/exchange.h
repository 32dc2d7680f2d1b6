/* How the server's thread gets a run from the tracing loop, which never waits for it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "report/recording.h"

struct exchange {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_bool wanted;
    bool closed;
    struct recording *recording;
};

#define EXCHANGE_INITIALIZER                                                                       \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .closed = false                       \
    }

/* Waits for a run that is captured after this call, for the caller to destroy. NULL once closed. */
struct recording *exchange_ask(struct exchange *exchange);

/* For the tracing loop, when `wanted` is set. */
void exchange_give(struct exchange *exchange, struct recording *recording);

void exchange_close(struct exchange *exchange);
