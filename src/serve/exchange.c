#include "serve/exchange.h"

#include "base/wakeup.h"

struct exchange exchange_create(int wakeup)
{
    return (struct exchange){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .wakeup = wakeup};
}

struct recording *exchange_ask(struct exchange *exchange, enum recording_kind kind)
{
    exchange->kind = kind;
    exchange->wanted = true;
    wakeup_send(exchange->wakeup);
    pthread_mutex_lock(&exchange->lock);
    while (!exchange->recording && !exchange->closed)
        pthread_cond_wait(&exchange->changed, &exchange->lock);
    struct recording *recording = exchange->recording;
    exchange->recording = NULL;
    pthread_mutex_unlock(&exchange->lock);
    return recording;
}

void exchange_give(struct exchange *exchange, struct recording *recording)
{
    pthread_mutex_lock(&exchange->lock);
    exchange->wanted = false;
    exchange->recording = recording;
    pthread_cond_signal(&exchange->changed);
    pthread_mutex_unlock(&exchange->lock);
}

void exchange_close(struct exchange *exchange)
{
    pthread_mutex_lock(&exchange->lock);
    exchange->closed = true;
    pthread_cond_signal(&exchange->changed);
    pthread_mutex_unlock(&exchange->lock);
}
