/* Four threads make a known mix of allocator calls, once. test_counts.py has the expected sums. */
#include <pthread.h>

#include "every_call.h"

enum {
    THREADS = 4,
    ROUNDS = 25
};

#define TOO_MUCH ((size_t)1 << 62)

static struct worker {
    pthread_t thread;
    struct worker *neighbour;
    void *older_to_free[ROUNDS];
    void *older_to_resize[ROUNDS];
    void *handed_over[ROUNDS];
} workers[THREADS];

static pthread_barrier_t everyone;

/* Wraps a call in a named function, so that it is a separate call site in the profile. */
#define SITE(name, call)                                                                           \
    static NOINLINE void *name(void *block)                                                        \
    {                                                                                              \
        (void)block;                                                                               \
        return keep(call);                                                                         \
    }

SITE(empty, malloc(0))
SITE(before_growing, malloc(10))
SITE(grown, realloc(block, 5000))
SITE(before_shrinking, malloc(900))
SITE(shrunk, realloc(block, 30))
SITE(before_array, malloc(20))
SITE(array_grown, reallocarray(block, 7, 100))
SITE(before_zero, malloc(40))
SITE(resized_to_zero, realloc(block, 0))
SITE(survivor, malloc(50))
SITE(freed_after_failure, malloc(60))
SITE(older_resized, realloc(block, 300))
SITE(freed_by_neighbour, malloc(70))

static NOINLINE void fail_to_resize(void *block, size_t too_much)
{
    CHECK(!realloc(block, too_much));
    CHECK(!reallocarray(block, too_much, 1));
    CHECK(!reallocarray(block, too_much, 4)); /* The product wraps round to 0. */
}

static NOINLINE void fail_by_bad_arguments(size_t too_much)
{
    void *untouched = &untouched;

    CHECK(posix_memalign(&untouched, 3, 100) == EINVAL);
    CHECK(!calloc(too_much + 1, 4)); /* The product wraps round to 4. */
}

static void allocate_and_fail_in_every_way(void)
{
    for (size_t i = 0; i < CALL_COUNT; i++) {
        CHECK(CALLS[i].allocate(96));
        free(CALLS[i].allocate(160));
        CHECK(!CALLS[i].allocate(TOO_MUCH));
    }
    fail_by_bad_arguments(TOO_MUCH);
    CHECK(empty(NULL));
    free(NULL);
}

static void resize_in_every_way(void)
{
    CHECK(grown(before_growing(NULL)));
    CHECK(shrunk(before_shrinking(NULL)));
    CHECK(array_grown(before_array(NULL)));
    CHECK(!resized_to_zero(before_zero(NULL)));
    fail_to_resize(survivor(NULL), TOO_MUCH);

    void *block = freed_after_failure(NULL);
    fail_to_resize(block, TOO_MUCH);
    free(block);
}

/* Nothing is allocated after the last frees, since reuse of an address would hide a missed free. */
static void *work(void *argument)
{
    struct worker *self = argument;

    for (int round = 0; round < ROUNDS; round++) {
        self->older_to_free[round] = malloc(96);
        self->older_to_resize[round] = malloc(96);
    }
    pthread_barrier_wait(&everyone); /* ready */
    pthread_barrier_wait(&everyone); /* go */
    for (int round = 0; round < ROUNDS; round++) {
        allocate_and_fail_in_every_way();
        resize_in_every_way();
        free(self->older_to_free[round]);
        CHECK(older_resized(self->older_to_resize[round]));
        self->handed_over[round] = freed_by_neighbour(NULL);
    }
    pthread_barrier_wait(&everyone); /* handed over */
    for (int round = 0; round < ROUNDS; round++)
        free(self->neighbour->handed_over[round]);
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&everyone, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        workers[i].neighbour = &workers[(i + 1) % THREADS];
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    pthread_barrier_wait(&everyone);
    say("ready");
    CHECK(wait_for_line());
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    say("done");
    return wait_for_line();
}
