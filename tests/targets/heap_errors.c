/* heap_errors BUG [MANNER]: dies of a bug of its own. make() allocates the block that is
 * to blame, release() frees it first, and the function that has the bug's name misuses it.
 *
 *   busy      first allocates so much that an automatic rate is no longer 1
 *   wait      first says "ready", and waits for a line
 *   handler   has a handler that raises the fatal signal again
 *   exits     has a handler that exits with 1
 *   aborts    has a handler that aborts after a fault */
#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "target.h"

#define SMALL 1000      /* for the tcache */
#define MEDIUM 100000   /* for the bins */
#define LARGE (1 << 20) /* for a mapping of its own */
#define FLOOD 5000      /* more frees than the profiler remembers */

/* NOLINTBEGIN(clang-analyzer-*): the bugs are the point */
static NOINLINE char *make(size_t size)
{
    return keep(malloc(size));
}

static NOINLINE char *make_other(size_t size)
{
    return keep(malloc(size));
}

static NOINLINE void release(void *block)
{
    free(block);
    keep(NULL);
}

static NOINLINE void release_other(void *block)
{
    free(block);
    keep(NULL);
}

static NOINLINE char *made_and_released(size_t size)
{
    char *block = make(size);
    release(block);
    return keep(block);
}

static void churn(size_t pairs, size_t size)
{
    while (pairs--)
        release_other(make_other(size));
}

static NOINLINE void twice_small(void)
{
    free(made_and_released(SMALL));
    keep(NULL);
}

static NOINLINE void twice_medium(void)
{
    char *block = make(MEDIUM);
    make_other(MEDIUM);
    release(block);
    free(block);
    keep(NULL);
}

static NOINLINE void twice_large(void)
{
    free(made_and_released(LARGE));
    keep(NULL);
}

static NOINLINE void twice_at_one_site(void)
{
    char *block = make(SMALL);
    for (volatile int i = 0; i < 2; i++)
        release(block);
}

static void *release_in_thread(void *block)
{
    release(block);
    return keep(NULL);
}

static NOINLINE void twice_by_threads(void)
{
    pthread_t thread;
    char *block = make(MEDIUM);
    make_other(MEDIUM);
    CHECK(pthread_create(&thread, NULL, release_in_thread, block) == 0);
    pthread_join(thread, NULL);
    free(block);
    keep(NULL);
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    raise(number);
}

static void exit_on_signal(int number)
{
    (void)number;
    _exit(1);
}

static void abort_on_signal(int number)
{
    (void)number;
    abort();
}

static NOINLINE void flood_and_die(int number)
{
    churn(FLOOD, 8);
    raise_again(number);
}

/* Many blocks are freed between the double free and the death, as by other threads. */
static NOINLINE void twice_then_flood(void)
{
    signal(SIGABRT, flood_and_die);
    free(made_and_released(SMALL));
    keep(NULL);
}

static NOINLINE void twice_long_apart(void)
{
    char *block = made_and_released(SMALL);
    churn(FLOOD, 8);
    free(block);
    keep(NULL);
}

/* A tiny block takes the address of a freed one. */
static char *successor(void)
{
    churn(1, SMALL); /* the first call makes the tcache */
    char *old = make_other(MEDIUM);
    release_other(old);
    char *block = make(8);
    CHECK(block == old);
    return block;
}

static NOINLINE void twice_successor(void)
{
    char *block = successor();
    for (volatile int i = 0; i < 2; i++)
        release(block);
}

/* The successor's only free aborts, since its header is overwritten. */
static NOINLINE void damaged_successor(void)
{
    char *block = successor();
    memset(keep(block - sizeof(size_t)), 0, sizeof(size_t));
    free(block);
    keep(NULL);
}

static NOINLINE void resize_freed(void)
{
    keep(realloc(made_and_released(LARGE), 2 * LARGE));
}

static NOINLINE void use_freed(void)
{
    ((volatile char *)made_and_released(LARGE))[16] = 1;
}

static NOINLINE void use_freed_after_flood(void)
{
    churn(1, 8);
    volatile char *block = made_and_released(LARGE);
    churn(FLOOD, 8);
    block[16] = 1;
}

static NOINLINE char *shrink(char *block)
{
    return keep(realloc(block, LARGE / 4));
}

static NOINLINE void use_resized(void)
{
    volatile char *block = shrink(make(LARGE));
    block[LARGE / 2] = 1;
}

static NOINLINE void use_successor(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGE / 2); /* or else it rises with the first free */
    char *old = make_other(LARGE);
    release_other(old);
    volatile char *block = made_and_released(LARGE);
    CHECK(block == old);
    block[16] = 1;
}

static NOINLINE void use_mapping(void)
{
    char *page = made_and_released(LARGE) - 16 + PAGE;
    CHECK(mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
    *(volatile char *)page = 1;
}

static NOINLINE void use_freed_by_library(void)
{
    void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
    CHECK(library);
    volatile char *block = make(LARGE);
    ((void (*)(volatile void *))dlsym(library, "plugin_release"))(block);
    dlclose(library);
    block[16] = 1;
}

/* The kernel puts each mapping below the last, so freeing the block before leaves a hole above. */
static NOINLINE void write_past_large(void)
{
    char *above = make_other(LARGE), *block = make(LARGE);
    while (above - block != LARGE + PAGE) {
        above = block;
        block = make(LARGE);
    }
    release_other(above);
    for (size_t i = 0;; i++)
        ((volatile char *)block)[i] = 1;
}

static NOINLINE void *recurse(void *argument) /* NOLINT(misc-no-recursion) */
{
    return keep(argument) ? keep(recurse(argument)) : NULL;
}

/* A thread overflows its stack, whose guard page is just past a block. */
static NOINLINE void overflow_stack(void)
{
    char *stack, *block;
    do {
        stack = mmap(NULL, LARGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        block = make(LARGE - 24);
    } while (stack - block != LARGE - 16);
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(mprotect(stack + PAGE, LARGE - PAGE, PROT_READ | PROT_WRITE) == 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack + PAGE, LARGE - PAGE);
    CHECK(pthread_create(&thread, &attributes, recurse, block) == 0);
    pthread_join(thread, NULL);
}

static NOINLINE void write_past_medium(void)
{
    char *block = make(MEDIUM);
    make_other(MEDIUM);
    memset(keep(block), 'a', MEDIUM + 16);
    free(block);
    keep(NULL);
}

/* The call that aborts follows a good one from the same place. */
static NOINLINE void free_inside(void)
{
    char *blocks[] = {make_other(MEDIUM), make(MEDIUM) + 32};
    ((size_t *)blocks[1])[-1] = 16; /* where glibc looks for the size */
    for (volatile int i = 0; i < 2; i++)
        release_other(blocks[i]);
}

static NOINLINE void free_global(void)
{
    static _Alignas(16) char global[64];
    char *blocks[] = {make_other(MEDIUM), global + 32};
    for (volatile int i = 0; i < 2; i++)
        release_other(blocks[i]);
}

static NOINLINE void null_member(void)
{
    made_and_released(SMALL);
    ((volatile char *)keep(NULL))[24] = 1;
}

static NOINLINE void wild(void)
{
    made_and_released(LARGE);
    *(volatile char *)keep((void *)0x123456789000) = 1;
}

static NOINLINE void assertion(void)
{
    assert(keep(NULL) && "two\nlines");
}

static NOINLINE void fortified(void)
{
    char small[8];
    __builtin___memset_chk(keep(small), 0, (size_t)keep((void *)9), sizeof small);
    keep(small);
}

static NOINLINE void plain_abort(void)
{
    made_and_released(SMALL);
    abort();
}
/* NOLINTEND(clang-analyzer-*) */

int main(int argc, char **argv)
{
#define BUG(name)                                                                                  \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } BUGS[] = {
        BUG(twice_small),       BUG(twice_medium),
        BUG(twice_large),       BUG(twice_at_one_site),
        BUG(twice_by_threads),  BUG(twice_then_flood),
        BUG(twice_long_apart),  BUG(twice_successor),
        BUG(damaged_successor), BUG(resize_freed),
        BUG(use_freed),         BUG(use_freed_after_flood),
        BUG(use_resized),       BUG(use_successor),
        BUG(use_mapping),       BUG(use_freed_by_library),
        BUG(write_past_large),  BUG(write_past_medium),
        BUG(free_inside),       BUG(free_global),
        BUG(null_member),       BUG(wild),
        BUG(assertion),         BUG(fortified),
        BUG(plain_abort),       BUG(overflow_stack),
    };
    const char *manner = argc > 2 ? argv[2] : "";
    if (strcmp(manner, "busy") == 0)
        churn(5000, 8);
    if (strcmp(manner, "wait") == 0) {
        say("ready");
        wait_for_line();
    }
    if (strcmp(manner, "handler") == 0) {
        signal(SIGABRT, raise_again);
        signal(SIGSEGV, raise_again);
    }
    if (strcmp(manner, "exits") == 0) {
        signal(SIGABRT, exit_on_signal);
        signal(SIGSEGV, exit_on_signal);
    }
    if (strcmp(manner, "aborts") == 0)
        signal(SIGSEGV, abort_on_signal);
    for (size_t i = 0; argc > 1 && i < sizeof BUGS / sizeof *BUGS; i++) {
        if (strcmp(argv[1], BUGS[i].name) == 0)
            BUGS[i].run();
    }
    return 2;
}
