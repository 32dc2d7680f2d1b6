#include "base/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/wakeup.h"

struct worker {
    int wakeup;
    bool has_thread;
    pthread_t thread;
    atomic_bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct job *first, *last; /* a job stays first while it runs */
};

static _Thread_local const struct worker *this_worker;

struct worker *worker_create(int wakeup)
{
    struct worker *worker = xzalloc(1, sizeof *worker);
    worker->wakeup = wakeup;
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->changed, NULL);
    return worker;
}

void job_release(struct job *job)
{
    if (job && --job->owners == 0)
        job->destroy(job);
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    for (struct job *job; (job = worker->first);) {
        worker->first = job->next;
        job_release(job);
    }
    free(worker);
}

static struct job *await_job(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    while (!worker->first && !worker->stopping)
        pthread_cond_wait(&worker->changed, &worker->lock);
    struct job *job = worker->stopping ? NULL : worker->first;
    pthread_mutex_unlock(&worker->lock);
    return job;
}

static void *work(void *context)
{
    struct worker *worker = context;
    this_worker = worker;
    for (struct job *job; (job = await_job(worker)); job_release(job)) {
        job->run(job);
        pthread_mutex_lock(&worker->lock);
        worker->first = job->next;
        job->done = true;
        pthread_cond_broadcast(&worker->changed);
        pthread_mutex_unlock(&worker->lock);
        if (worker->wakeup >= 0)
            wakeup_send(worker->wakeup);
    }
    return NULL;
}

/* The thread takes no signal but those of its own faults. */
static bool start_thread(struct worker *worker)
{
    static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
        sigdelset(&blocked, FAULTS[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    worker->has_thread = pthread_create(&worker->thread, NULL, work, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return worker->has_thread;
}

void worker_add(struct worker *worker, struct job *job)
{
    job->added_at = clock_now();
    job->owners = 1;
    /* A limit on tasks may leave no room for the thread. */
    if (!worker || !(worker->has_thread || start_thread(worker))) {
        job->run(job);
        job->done = true;
        return;
    }
    job->owners++;
    pthread_mutex_lock(&worker->lock);
    *(worker->first ? &worker->last->next : &worker->first) = job;
    worker->last = job;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
}

bool worker_wait(struct worker *worker, const struct job *job, uint64_t patience)
{
    if (job->done)
        return true;
    pthread_mutex_lock(&worker->lock);
    while (!job->done && clock_now() < worker->first->added_at + patience) {
        struct timespec deadline = clock_timespec(worker->first->added_at + patience);
        pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &deadline);
    }
    pthread_mutex_unlock(&worker->lock);
    return job->done;
}

bool worker_is_stopping(void)
{
    return this_worker && this_worker->stopping;
}
