/* Self-checking workloads and worker threads, shared by the targets. */
#ifndef TESTS_TARGETS_WORKERS_H
#define TESTS_TARGETS_WORKERS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "target.h"

#ifndef SLOWDOWN
#define SLOWDOWN 1 /* That of harness/waiting.py. */
#endif

/* Short pauses keep endless workers from taking the whole machine. */
static inline void pause_briefly(void)
{
    usleep(200 * SLOWDOWN);
}

/* Leaves one block of 100 bytes live and frees another: ONE_ROUND in harness/unharmed.py. */
static NOINLINE __attribute__((unused)) void *allocate_round(void)
{
    free(keep(malloc(100)));
    return keep(malloc(100));
}

static inline void serve_rounds(void)
{
    while (wait_for_line()) {
        CHECK(allocate_round() != NULL);
        say("done");
    }
}

/* Calls malloc, calloc, realloc and free, and checks their results. */
static inline void churn(void)
{
    char *text = malloc(24);
    char *zeros = calloc(3, 40);

    CHECK(text && zeros && text != zeros && zeros[119] == 0);
    memcpy(text, "unharmed", sizeof "unharmed");
    zeros[119] = 1;
    text = realloc(text, 2000);
    CHECK(text && strcmp(text, "unharmed") == 0);
    free(zeros);
    free(text);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void expect_success(pid_t child)
{
    int status;

    CHECK(child > 0);
    CHECK(waitpid(child, &status, __WALL) == child);
    CHECK(status == 0);
}

/* A thread that runs its task in an endless loop. */
struct worker {
    void (*task)(void);
    atomic_ulong iterations;
    pthread_t thread;
};

static inline void *worker_run(void *argument)
{
    struct worker *worker = argument;

    for (;;) {
        worker->task();
        worker->iterations++;
        pause_briefly();
    }
    return NULL;
}

static inline void worker_start(struct worker *worker, void (*task)(void))
{
    worker->task = task;
    worker->thread = start_thread(worker_run, worker);
}

/* Returns once each worker has finished an iteration since the call. */
static inline void workers_await_progress(struct worker *workers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        workers[i].iterations = 0;
    for (size_t i = 0; i < count; i++) {
        while (workers[i].iterations == 0)
            pause_briefly();
    }
}

#endif
