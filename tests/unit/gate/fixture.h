/* The gate's shared memory, and threads that stand for the target's. The test's own thread plays
 * the tracer, and makes every assertion, because cmocka is not thread-safe. */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "gate/layout.h"
#include "tests/unit/unit.h"

/* Only a failing test waits this long. */
#define DEADLINE_SECONDS 30

#define WORKERS 4

struct worker {
    struct fixture *fixture;
    struct gate_shared *shared;
    unsigned number;
    uint64_t (*run)(struct worker *);
    uint64_t result;
    pthread_t thread;
    bool needs_join;
    atomic_bool finished;
};

struct fixture {
    struct gate_shared *shared;
    struct worker workers[WORKERS];
    unsigned worker_count;
    struct timespec deadline;
    atomic_bool ending; /* tells workers that loop to return */
};

/* The real memfd ends after the last level in use, so here too an access beyond it faults. */
static inline void fixture_add_level(struct gate_shared *shared)
{
    assert_int_equal(mprotect(shared, gate_shared_size(shared->levels + 1), PROT_READ | PROT_WRITE),
                     0);
    shared->levels++;
}

static inline int fixture_setup(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    assert_non_null(fixture);
    struct gate_shared *shared = fixture->shared =
        mmap(NULL, gate_shared_size(TABLE_MAX_LEVELS), PROT_NONE,
             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(shared, MAP_FAILED);
    assert_int_equal(mprotect(shared, sizeof *shared, PROT_READ | PROT_WRITE), 0);
    fixture_add_level(shared);
    shared->max_levels = TABLE_MAX_LEVELS;
    shared->owner = 1; /* any thread id */
    clock_gettime(CLOCK_REALTIME, &fixture->deadline);
    fixture->deadline.tv_sec += DEADLINE_SECONDS;
    return 0;
}

/* A failed test may leave workers running. If one does not end, its memory stays mapped. */
static inline int fixture_teardown(void **state)
{
    struct fixture *fixture = *state;
    fixture->ending = true;
    fixture->shared->owner = 0;
    struct timespec deadline = {.tv_sec = time(NULL) + DEADLINE_SECONDS};
    for (unsigned i = 0; i < fixture->worker_count; i++) {
        struct worker *worker = &fixture->workers[i];
        if (worker->needs_join && pthread_timedjoin_np(worker->thread, NULL, &deadline) != 0)
            return -1;
    }
    munmap(fixture->shared, gate_shared_size(TABLE_MAX_LEVELS));
    free(fixture);
    return 0;
}

#define GATE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

static inline void assert_before_deadline(const struct fixture *fixture)
{
    assert_true(time(NULL) < fixture->deadline.tv_sec);
}

static inline void *worker_main(void *context)
{
    struct worker *worker = context;
    worker->result = worker->run(worker);
    worker->finished = true;
    return NULL;
}

static inline struct worker *worker_start(struct fixture *fixture, uint64_t (*run)(struct worker *))
{
    unsigned number = fixture->worker_count;
    assert_true(number < WORKERS);
    struct worker *worker = &fixture->workers[fixture->worker_count++];
    *worker = (struct worker){fixture, fixture->shared, number, .run = run};
    worker->needs_join = pthread_create(&worker->thread, NULL, worker_main, worker) == 0;
    assert_true(worker->needs_join);
    return worker;
}

/* Returns what the worker's function returned. */
static inline uint64_t worker_join(struct worker *worker)
{
    assert_int_equal(pthread_timedjoin_np(worker->thread, NULL, &worker->fixture->deadline), 0);
    worker->needs_join = false;
    return worker->result;
}

static inline bool workers_finished(const struct fixture *fixture)
{
    for (unsigned i = 0; i < fixture->worker_count; i++) {
        if (!fixture->workers[i].finished)
            return false;
    }
    return true;
}
