/* quirks NAME: does each round under one condition that a profiler could trip over. */
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "workers.h"

enum {
    SMALL_STACK = 16 * 1024,
    MANY_THREADS = 1000,
};

static void one_round(void)
{
    CHECK(allocate_round());
}

static void *round_in_thread(void *unused)
{
    one_round();
    return unused;
}

static void with_all_signals_blocked(void)
{
    sigset_t all, after;

    sigfillset(&all);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    one_round();
    CHECK(sigprocmask(SIG_BLOCK, NULL, &after) == 0 && sigismember(&after, SIGTRAP));
}

static void round_in_handler(int number)
{
    (void)number;
    one_round();
}

static void in_trap_handler_on_alternate_stack(void)
{
    static char stack[SMALL_STACK];
    struct sigaction action = {.sa_handler = round_in_handler, .sa_flags = SA_ONSTACK};

    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    CHECK(sigaction(SIGTRAP, &action, NULL) == 0 && raise(SIGTRAP) == 0);
    CHECK(sigaction(SIGTRAP, NULL, &action) == 0 && action.sa_handler == round_in_handler);
}

static pthread_t start_small_thread(void *(*body)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;

    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, thread_stack(SMALL_STACK)) == 0);
    CHECK(pthread_create(&thread, &attributes, body, NULL) == 0);
    return thread;
}

static void on_small_stack(void)
{
    CHECK(pthread_join(start_small_thread(round_in_thread), NULL) == 0);
}

/* The coroutine's stack lies between two guard pages, and is unmapped afterwards. */
static void in_coroutine(void)
{
    const size_t page = PAGE, size = SMALL_STACK + 2 * page;
    char *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t caller, coroutine;

    CHECK(memory != MAP_FAILED && getcontext(&coroutine) == 0);
    CHECK(mprotect(memory + page, SMALL_STACK, PROT_READ | PROT_WRITE) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + page, .ss_size = SMALL_STACK};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, one_round, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0 && munmap(memory, size) == 0);
}

static void *churn_until_cancelled(void *unused)
{
    for (;;) {
        churn();
        pthread_testcancel();
    }
    return unused;
}

static void while_cancelling(void)
{
    for (int i = 0; i < 20; i++) {
        pthread_t thread = start_thread(churn_until_cancelled, NULL);
        void *result;

        pause_briefly();
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
    one_round();
}

static void watching_errno(void)
{
    static volatile size_t too_much = SIZE_MAX / 2;
    void *block;

    errno = EDOM;
    one_round();
    block = realloc(keep(calloc(1, 10)), 20);
    CHECK(block && errno == EDOM);
    CHECK(!realloc(block, too_much) && errno == ENOMEM);
    errno = 0;
    CHECK(!malloc(too_much) && errno == ENOMEM);
}

static pthread_barrier_t everyone;

static void *meet_and_churn(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&everyone);
        churn();
        pthread_barrier_wait(&everyone);
    }
    return unused;
}

static void start_many_threads(void)
{
    CHECK(pthread_barrier_init(&everyone, NULL, MANY_THREADS + 1) == 0);
    for (int i = 0; i < MANY_THREADS; i++)
        start_small_thread(meet_and_churn);
}

static void with_many_threads(void)
{
    pthread_barrier_wait(&everyone);
    one_round();
    pthread_barrier_wait(&everyone);
}

static void lock_memory(void)
{
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
}

/* Reserves 8 GiB, so that later mappings land beyond the reach of a 32-bit jump from libc. */
static void reserve_gibibytes(void)
{
    CHECK(mmap(NULL, (size_t)8 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static const struct quirk {
    const char *name;
    void (*round)(void), (*set_up)(void);
} QUIRKS[] = {
    {"blocked_signals", with_all_signals_blocked, NULL},
    {"trap_handler", in_trap_handler_on_alternate_stack, NULL},
    {"small_stack", on_small_stack, NULL},
    {"coroutine", in_coroutine, NULL},
    {"cancellation", while_cancelling, NULL},
    {"errno", watching_errno, NULL},
    {"many_threads", with_many_threads, start_many_threads},
    {"locked_memory", one_round, lock_memory},
    {"far_mappings", one_round, reserve_gibibytes},
};

int main(int argc, char **argv)
{
    const struct quirk *quirk = QUIRKS;

    CHECK(argc == 2);
    while (strcmp(quirk->name, argv[1]) != 0)
        CHECK(++quirk < QUIRKS + sizeof QUIRKS / sizeof *QUIRKS);
    if (quirk->set_up)
        quirk->set_up();
    for (say("ready"); wait_for_line(); say("done"))
        quirk->round();
    _exit(0);
}
