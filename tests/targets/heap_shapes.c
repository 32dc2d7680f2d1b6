/* "heap_shapes THREADS" gives glibc's heap the shapes that a walker must know, and leaks nothing.
 * It runs each line of its input as one of the COMMANDS, and then says its pid, the bytes in use by
 * mallinfo, and how many blocks it has. With one thread, that is the main thread. */
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

enum {
    KIB = 1024,
    SLOTS = 64 * KIB,
    MOST_THREADS = 64,
    PAIR_SIZE = 1500,
    STACK_SIZE = 512 * KIB,
    DEEP_FRAME = 256 * KIB,
};

/* Each thread has its share of the slots. */
static struct worker {
    void **slots;
    size_t count, used;
    uint64_t random;
} workers[MOST_THREADS];

static void *slots[SLOTS];
static size_t threads;
static pthread_barrier_t barrier;
static void (*job)(struct worker *worker);

static size_t random_below(struct worker *worker, size_t limit)
{
    worker->random = worker->random * 6364136223846793005 + 1442695040888963407;
    return (worker->random >> 33) % limit;
}

static void *hold(struct worker *worker, void *block)
{
    CHECK(block && worker->used < worker->count);
    return worker->slots[worker->used++] = block;
}

static void *filled(size_t size)
{
    return memset(malloc(size), 0xa5, size);
}

static void drop(struct worker *worker, size_t slot)
{
    free(worker->slots[slot]);
    worker->slots[slot] = NULL;
}

static void fill(struct worker *worker, size_t blocks, size_t largest)
{
    while (blocks--)
        hold(worker, filled(1 + random_below(worker, largest)));
}

static void drop_some(struct worker *worker)
{
    for (size_t i = 0; i < worker->used / 3; i++)
        drop(worker, random_below(worker, worker->used));
}

/* The thread gets its arena and its cache. */
static void warm_up(struct worker *worker)
{
    (void)worker;
    free(keep(malloc(1)));
}

static void mixed(struct worker *worker)
{
    fill(worker, worker->count / 2, 1500);
    drop_some(worker);
}

/* What the thread's cache has no room for goes to the fastbins. */
static void small(struct worker *worker)
{
    fill(worker, worker->count / 2, 120);
    drop_some(worker);
}

static void mapped(struct worker *worker)
{
    const size_t size = 200L * KIB;

    CHECK(mallopt(M_MMAP_THRESHOLD, 128 * KIB));
    for (size_t i = 0; i < 14; i++) {
        hold(worker, filled(size + i * 8));
        hold(worker, malloc(5 * size));
        hold(worker, memalign((size_t)32 << i, size));
        hold(worker, realloc(filled(size), 3 * size));
        hold(worker, realloc(filled(3 * size), size));
        hold(worker, realloc(memalign((size_t)32 << i, size), 2 * size));
        hold(worker, realloc(memalign((size_t)32 << i, 3 * size), size));
        hold(worker, filled(size - 24 + i * 2));
        CHECK(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
    }
    drop(worker, worker->used - 4);
}

/* More than a heap of 64 MiB holds. Only the pages of the headers are touched. */
static void several_heaps(struct worker *worker)
{
    for (int i = 0; i < 1600; i++) {
        hold(worker, malloc(90L * KIB + random_below(worker, 20L * KIB)));
        fill(worker, 2, 300);
    }
    drop_some(worker);
}

static void foreign_sbrk(struct worker *worker)
{
    const size_t SIZES[] = {PAGE, 1000, 40 * KIB + 3, 300L * KIB};

    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) {
        fill(worker, 2000, 1500);
        memset(sbrk((intptr_t)SIZES[i]), 0x5a, SIZES[i]);
    }
    fill(worker, 2000, 1500);
    drop_some(worker);
}

/* A mapping stands in the way of the break. */
static void failed_sbrk(struct worker *worker)
{
    fill(worker, 2000, 1500);
    char *end = sbrk(0);
    end += -(uintptr_t)end % PAGE + PAGE;
    CHECK(mmap(end, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == end);
    fill(worker, 10000, 1500);
    CHECK((char *)sbrk(0) <= end);
    drop_some(worker);
}

/* A few small blocks stay, and keep the heap from shrinking. */
static void fragmented(struct worker *worker)
{
    for (size_t i = 0; i < worker->count / 4; i++)
        hold(worker, filled(i % 100 == 99 ? 40 : 3000));
    for (size_t i = 0; i < worker->used; i++) {
        if (i % 100 != 99)
            drop(worker, i);
    }
}

static void grown(struct worker *worker)
{
    while (worker->used < worker->count)
        hold(worker, filled(700));
}

static NOINLINE void deep_stack(struct worker *worker)
{
    char frame[DEEP_FRAME];

    (void)worker;
    keep(memset(frame, 1, sizeof frame));
}

/* The sizes of a pair have a fixed sum, so the heap's total hardly changes. */
static void replace_pairs(struct worker *worker, size_t pairs)
{
    while (pairs--) {
        void **pair = &worker->slots[2 * random_below(worker, worker->count / 2)];
        size_t size = 1 + random_below(worker, PAIR_SIZE - 1);

        for (int i = 0; i < 2; i++, size = PAIR_SIZE - size) {
            free(pair[i]);
            pair[i] = filled(size);
        }
    }
}

static void steady(struct worker *worker)
{
    replace_pairs(worker, 5 * worker->count + 15000);
}

/* It goes on until there is more input. Many threads together take about one thread's share. */
static void churn(struct worker *worker)
{
    CHECK(threads == 1 || nice(19) >= 0);
    if (worker == workers)
        say("busy");
    while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0))
        replace_pairs(worker, 100);
}

static void *work(void *worker)
{
    for (;;) {
        pthread_barrier_wait(&barrier);
        job(worker);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void run(void (*next_job)(struct worker *worker))
{
    job = next_job;
    if (threads == 1) {
        job(workers);
    } else {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
}

/* The child takes the commands from now on. */
static void fork_worker(void)
{
    pid_t child = fork();

    CHECK(child >= 0);
    if (child)
        _exit(waitpid(child, NULL, 0) != child);
    threads = 1;
}

static void trim(void)
{
    malloc_trim(0);
}

/* Pages that a read would fault in: some never touched, and some of a file that is in RAM. */
static void map_idle_pages(void)
{
    const size_t size = 32L * KIB * KIB;
    FILE *file = tmpfile();

    CHECK(file);
    for (size_t at = 0; at < size; at += PAGE)
        CHECK(pwrite(fileno(file), "x", 1, (off_t)at) == 1);
    CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0) != MAP_FAILED);
    CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) !=
          MAP_FAILED);
    hold(workers, malloc(32 * size));
}

static const struct {
    const char *name;
    void (*in_each_thread)(struct worker *worker);
    void (*in_main_thread)(void);
} COMMANDS[] = {
    {"mixed", mixed, NULL},
    {"small", small, NULL},
    {"mapped", mapped, NULL},
    {"several heaps", several_heaps, NULL},
    {"foreign sbrk", foreign_sbrk, NULL},
    {"failed sbrk", failed_sbrk, NULL},
    {"fragmented", fragmented, NULL},
    {"grown", grown, NULL},
    {"deep stack", deep_stack, NULL},
    {"steady", steady, NULL},
    {"churn", churn, NULL},
    {"fork", NULL, fork_worker},
    {"trim", NULL, trim},
    {"idle pages", NULL, map_idle_pages},
    {"rest", NULL, NULL},
};

static void report(void)
{
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 info = mallinfo2();
#else
    struct mallinfo info = mallinfo();
#endif
    size_t blocks = 0;
    char line[80];

    for (size_t i = 0; i < SLOTS; i++)
        blocks += slots[i] != NULL;
    snprintf(line, sizeof line, "%d %zu %zu", getpid(), (size_t)info.uordblks + (size_t)info.hblkhd,
             blocks);
    say(line);
}

static void obey(const char *line)
{
    size_t i = 0;

    while (strcmp(COMMANDS[i].name, line) != 0)
        CHECK(++i < sizeof COMMANDS / sizeof *COMMANDS);
    if (COMMANDS[i].in_each_thread)
        run(COMMANDS[i].in_each_thread);
    if (COMMANDS[i].in_main_thread)
        COMMANDS[i].in_main_thread();
    report();
}

int main(int argc, char **argv)
{
    pthread_attr_t attributes;
    pthread_t thread;
    char line[32];

    CHECK(argc == 2);
    threads = strtoul(argv[1], NULL, 10);
    CHECK(threads > 0 && threads <= MOST_THREADS);
    pthread_barrier_init(&barrier, NULL, (unsigned)threads + 1);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (size_t i = 0; i < threads; i++) {
        workers[i] = (struct worker){slots + i * (SLOTS / threads), SLOTS / threads, .random = i};
        CHECK(threads == 1 || pthread_create(&thread, &attributes, work, &workers[i]) == 0);
    }
    warm_up(NULL);
    run(warm_up);
    say("ready");
    while (read_line(line, sizeof line))
        obey(line);
    return 0;
}
