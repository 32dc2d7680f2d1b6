/* A heap with known holders, for jemalloc. usage: jemalloc_heap THREADS
 *
 * Each thread fills a row of `g_rows` and leaves freed blocks in its tcache. As many others do the
 * latter and exit. The commands:
 *   allocated  says stats.allocated
 *   churn      makes some threads replace their blocks from then on
 *   leak       loses a list of LEAKED_NODES nodes, and LEAKED_LARGE blocks of LARGE_SIZE bytes */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "target.h"

#define MAX_THREADS 64
#define CHURNING_THREADS 2
#define ROW_LENGTH 200
#define LIST_NODES 100000
#define BUFFERS 500
#define LARGE_SIZE 81920
#define LEAKED_NODES 5000
#define LEAKED_LARGE 10

/* As MALLOCX_TCACHE() of jemalloc.h. */
#define IN_TCACHE(index) ((int)((index) + 2) << 8)

/* Weak, so that one build runs with any preloaded jemalloc. */
int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
    __attribute__((weak));
void *mallocx(size_t size, int flags) __attribute__((weak));
void dallocx(void *block, int flags) __attribute__((weak));

struct node {
    struct node *next;
    char payload[40];
};

struct node *g_list;
void **g_buffers;
void *g_rows[MAX_THREADS][ROW_LENGTH];

static sem_t filled, may_churn;

static struct node *make_list(int length)
{
    struct node *head = NULL;
    for (int i = 0; i < length; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->next = head;
        head = node;
    }
    return head;
}

/* From 8 bytes to 28 KiB: nearly every class that a tcache holds. */
static size_t size_for(unsigned column)
{
    return (size_t)(4 + column % 4) << (1 + column / 4 % 12);
}

static void *fill_tcache(void *unused)
{
    void *blocks[ROW_LENGTH];
    for (unsigned i = 0; i < ROW_LENGTH; i++)
        blocks[i] = calloc(1, size_for(i));
    for (unsigned i = 0; i < ROW_LENGTH; i++)
        free(blocks[i]);
    return unused;
}

static void *hold_row(void *argument)
{
    void **row = argument;
    for (unsigned i = 0; i < ROW_LENGTH; i++)
        row[i] = calloc(1, size_for(i));
    fill_tcache(NULL);
    sem_post(&filled);
    while (sem_wait(&may_churn) != 0)
        continue;
    for (;;) {
        fill_tcache(NULL);
        for (unsigned i = 0; i < ROW_LENGTH; i++) {
            free(row[i]);
            row[i] = calloc(1, size_for(i));
        }
    }
    return NULL;
}

static void fill_explicit_tcache(void)
{
    unsigned index;
    size_t size = sizeof index;
    CHECK(mallctl("tcache.create", &index, &size, NULL, 0) == 0);
    for (unsigned i = 0; i < ROW_LENGTH; i++)
        dallocx(mallocx(size_for(i), IN_TCACHE(index)), IN_TCACHE(index));
}

/* The blocks pass through the thread's tcache, whose stacks go on pointing to them. The thread's
 * own stack is wiped, since it is a root. */
static NOINLINE void lose_blocks(void)
{
    keep(make_list(LEAKED_NODES));
    for (int i = 0; i < LEAKED_LARGE; i++)
        keep(calloc(1, LARGE_SIZE));
}

static NOINLINE void wipe_stack(void)
{
    char bytes[32768];
    memset(keep(bytes), 0, sizeof bytes);
}

static void say_allocated(void)
{
    uint64_t epoch = 1;
    size_t allocated = 0, size = sizeof allocated;
    char text[32];
    CHECK(mallctl("epoch", NULL, NULL, &epoch, sizeof epoch) == 0);
    CHECK(mallctl("stats.allocated", &allocated, &size, NULL, 0) == 0);
    snprintf(text, sizeof text, "%zu", allocated);
    say(text);
}

static void start_threads(long count)
{
    pthread_t thread, exiting[MAX_THREADS];
    for (long i = 0; i < count; i++) {
        CHECK(pthread_create(&thread, NULL, hold_row, g_rows[i]) == 0);
        CHECK(sem_wait(&filled) == 0);
    }
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&exiting[i], NULL, fill_tcache, NULL) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(exiting[i], NULL);
}

int main(int argc, char **argv)
{
    long threads = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    CHECK(mallctl && threads <= MAX_THREADS);
    sem_init(&filled, 0, 0);
    sem_init(&may_churn, 0, 0);
    g_list = make_list(LIST_NODES);
    g_buffers = calloc(BUFFERS, sizeof *g_buffers);
    for (int i = 0; i < BUFFERS; i++)
        g_buffers[i] = calloc(1, LARGE_SIZE);
    fill_explicit_tcache();
    start_threads(threads);
    wipe_stack();
    say("ready");

    for (char line[16]; read_line(line, sizeof line);) {
        if (strcmp(line, "allocated") == 0) {
            say_allocated();
            continue;
        }
        for (int i = 0; i < CHURNING_THREADS && strcmp(line, "churn") == 0; i++)
            sem_post(&may_churn);
        if (strcmp(line, "leak") == 0)
            lose_blocks();
        wipe_stack();
        say("done");
    }
    return 0;
}
