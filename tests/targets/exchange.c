/* For a line "NAME COUNT [LIBRARY]", runs COUNT steps of the workload NAME. The allocations are the
 * same in every run, though the threads' timing is not. Each workload makes the gate copy the stack
 * for some samples, and park the thread for others. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "workers.h"

/* A thread still gets enough where a page of it is left out. */
#define STACK (thread_stack(60 * 1024) + PAGE)

enum {
    THREADS = 4,
    SLOTS = 16,
};

static unsigned long steps;
static char *after_count;
static void *_Atomic slots[SLOTS];

static NOINLINE void *traded(void)
{
    return keep(malloc(48));
}

static NOINLINE void *leaked(void)
{
    return keep(malloc(48));
}

/* Swaps blocks with the other threads and frees theirs, so addresses are reused across threads. */
static void *trade(void *unused)
{
    for (unsigned long i = 0; i < steps; i++) {
        free(atomic_exchange(&slots[i % SLOTS], traded()));
        if (i % 10 == 0)
            leaked();
    }
    return unused;
}

static void trade_in_threads(void)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(trade, NULL);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i < SLOTS; i++)
        free(atomic_exchange(&slots[i], NULL));
}

static NOINLINE void descend(int depth)
{
    char frame[500];

    free(traded());
    if (depth > 0)
        descend(depth - 1);
    keep(frame);
    leaked();
}

/* Recurses until the stack outgrows the gate's small copy buffers, then its large ones, and then
 * the limit on frames. */
static void go_deep(void)
{
    for (unsigned long i = 0; i < steps; i++)
        descend(300);
}

static void *leak_thrice(void *unused)
{
    for (volatile int i = 0; i < 3; i++)
        leaked();
    return unused;
}

static void leak_in_coroutine(void)
{
    leak_thrice(NULL);
}

/* After each thread exits, a coroutine reuses its stack, below a page made unreadable. The gate
 * would fault there if it still used the dead thread's stack range. */
static void come_and_go(void)
{
    for (unsigned long i = 0; i < steps; i++) {
        char *stack = mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        size_t size = STACK - 16 * (i % 256), reused = STACK - 2 * PAGE;
        pthread_attr_t attributes;
        pthread_t thread;
        ucontext_t caller, coroutine;

        CHECK(stack != MAP_FAILED && pthread_attr_init(&attributes) == 0);
        CHECK(pthread_attr_setstack(&attributes, stack, size) == 0);
        CHECK(pthread_create(&thread, &attributes, leak_thrice, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);

        CHECK(mprotect(stack + reused, PAGE, PROT_NONE) == 0 && getcontext(&coroutine) == 0);
        coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = reused};
        coroutine.uc_link = &caller;
        makecontext(&coroutine, leak_in_coroutine, 0);
        CHECK(swapcontext(&caller, &coroutine) == 0 && munmap(stack, STACK) == 0);
    }
}

static void leak_in_handler(int number)
{
    (void)number;
    leaked();
}

/* The alternate stack lies within the thread's own, above the frames that are interrupted. */
static void interrupt_self(void)
{
    char stack[16 * 1024];
    struct sigaction action = {.sa_handler = leak_in_handler, .sa_flags = SA_ONSTACK};

    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    for (unsigned long i = 0; i < steps; i++) {
        leak_thrice(NULL);
        CHECK(raise(SIGUSR1) == 0);
    }
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

static void leak_only(void)
{
    for (unsigned long i = 0; i < steps; i++)
        leaked();
}

static void leak_and_exit(void)
{
    leak_only();
    _exit(0);
}

static void leak_and_crash(void)
{
    leak_only();
    CHECK(raise(SIGKILL) == 0);
}

static void leak_and_exec(void)
{
    leak_only();
    CHECK(execlp("true", "true", NULL) == 0);
}

static void leak_in_plugin(void)
{
    void *library = dlopen(after_count + 1, RTLD_NOW);
    void (*leak)(void) = library ? dlsym(library, "plugin_run") : NULL;

    CHECK(leak);
    for (unsigned long i = 0; i < steps; i++)
        leak();
    CHECK(dlclose(library) == 0);
}

static const struct {
    const char *name;
    void (*run)(void);
} WORK[] = {
    {"trade", trade_in_threads}, {"deep", go_deep},          {"come_and_go", come_and_go},
    {"signals", interrupt_self}, {"plugin", leak_in_plugin}, {"exit", leak_and_exit},
    {"crash", leak_and_crash},   {"exec", leak_and_exec},
};

int main(void)
{
    char line[512];

    for (say("ready"); read_line(line, sizeof line); say("done")) {
        char *rest = line;
        const char *name = strsep(&rest, " ");

        CHECK(rest);
        steps = strtoul(rest, &after_count, 10);
        for (size_t i = 0; i < sizeof WORK / sizeof *WORK; i++) {
            if (strcmp(WORK[i].name, name) == 0)
                WORK[i].run();
        }
    }
    return 0;
}
