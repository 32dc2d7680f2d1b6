/* Holds blocks only by pointers that are easy to miss, in the way that its argument names. It also
 * leaks one block of LEAK_SIZE bytes. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#include "target.h"

#define BLOCKS 200
#define LEAK_SIZE 1000

struct __attribute__((packed)) record {
    char tag;
    void *pointer;
};

void *holder;
static __thread void *in_tls;
static pthread_barrier_t barrier;

static void *new_block(void)
{
    return calloc(1, 200);
}

static void **new_mapping(int flags)
{
    void **words = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    CHECK(words != MAP_FAILED);
    for (int i = 0; i < BLOCKS; i++)
        words[i] = new_block();
    return words;
}

static void tagged(void)
{
    uintptr_t *words = holder = calloc(BLOCKS, sizeof *words);
    for (uintptr_t i = 0; i < BLOCKS; i++)
        words[i] = (uintptr_t)new_block() | (0xff00 + i) << 48 | i % 8;
}

/* The records are 9 bytes long, so every offset occurs. */
static void unaligned(void)
{
    struct record *records = holder = calloc(BLOCKS, sizeof *records);
    for (int i = 0; i < BLOCKS; i++)
        records[i] = (struct record){(char)i, new_block()};
}

static void shared(void)
{
    new_mapping(MAP_SHARED);
}

static void read_only(void)
{
    CHECK(mprotect(new_mapping(MAP_PRIVATE), PAGE, PROT_READ) == 0);
}

static void epoll(void)
{
    int set = epoll_create1(0);
    for (int i = 0; i < BLOCKS; i++) {
        struct epoll_event event = {EPOLLIN, {.ptr = new_block()}};
        CHECK(epoll_ctl(set, EPOLL_CTL_ADD, eventfd(0, 0), &event) == 0);
    }
}

static void timer(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        struct sigevent event = {.sigev_notify = SIGEV_NONE, .sigev_value.sival_ptr = new_block()};
        timer_t id;
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &id) == 0);
    }
}

/* Each block has a header of 16 bytes, and the smallest are held by their last word. */
static void interior(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        void **node = calloc(4, sizeof *node);
        char *header = calloc(1, 24 + 16 * (i % 3));
        node[0] = header + 16;
        node[1] = holder;
        holder = node;
    }
}

/* Only the C library points into the block. In a low heap, that looks like the size of a cache. */
static void page_start(void)
{
    char *block = calloc(3, PAGE);
    CHECK(strtok(block + PAGE - (uintptr_t)block % PAGE, ",") == NULL);
}

static void *hold_in_thread(void *ends)
{
    pthread_key_t key;
    void *volatile on_stack = ends ? NULL : new_block();
    for (int i = 0; i < 50; i++)
        free(keep(malloc(16 * (size_t)i)));
    if (ends)
        return NULL;
    in_tls = new_block();
    CHECK(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, new_block()) == 0);
    pthread_barrier_wait(&barrier);
    pause();
    return on_stack ? in_tls : NULL;
}

static void threads(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    for (int i = 0; i < 8; i++) {
        CHECK(pthread_create(&thread, NULL, hold_in_thread, NULL) == 0);
        pthread_barrier_wait(&barrier);
    }
    CHECK(pthread_create(&thread, NULL, hold_in_thread, &barrier) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

NOINLINE static void leak(void)
{
    memset(keep(malloc(LEAK_SIZE)), 0, LEAK_SIZE);
}

/* A stale copy of a pointer in a frame that is still in use would hold its block. */
NOINLINE static void wipe_stack(void)
{
    char frames[8192];
    memset(keep(frames), 0, sizeof frames);
    keep(frames);
}

static void serve(void)
{
    wipe_stack();
    say("ready");
    while (wait_for_line())
        say("done");
    _exit(0);
}

/* It waits on a stack from malloc, while its own stack holds a block. */
static void coroutine(void)
{
    static ucontext_t context, back;
    void *volatile on_stack = new_block();
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(65536), .ss_size = 65536};
    makecontext(&context, serve, 0);
    swapcontext(&back, &context);
    free(on_stack);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*hide)(void);
    } WAYS[] = {{"tagged", tagged},        {"unaligned", unaligned}, {"shared", shared},
                {"read_only", read_only},  {"epoll", epoll},         {"timer", timer},
                {"interior", interior},    {"threads", threads},     {"coroutine", coroutine},
                {"page_start", page_start}};

    CHECK(count == 2);
    leak();
    wipe_stack();
    for (size_t i = 0; i < sizeof WAYS / sizeof *WAYS; i++) {
        if (strcmp(arguments[1], WAYS[i].name) == 0) {
            WAYS[i].hide();
            serve();
        }
    }
    return 2;
}
