#include "serve/exchange.h"

#include "base/wake.h"

struct run *exchange_ask(struct exchange *exchange)
{
    exchange->wanted = true;
    wake_main_loop();
    pthread_mutex_lock(&exchange->lock);
    while (!exchange->run && !exchange->closed)
        pthread_cond_wait(&exchange->changed, &exchange->lock);
    struct run *run = exchange->run;
    exchange->run = NULL;
    pthread_mutex_unlock(&exchange->lock);
    return run;
}

void exchange_give(struct exchange *exchange, struct run *run)
{
    pthread_mutex_lock(&exchange->lock);
    exchange->wanted = false;
    exchange->run = run;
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
