/* Small programs that a check for leaks easily gets wrong. The argument picks one. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

struct link {
    struct link *next;
};

struct job {
    long id, argument;
    struct link link;
};

struct link *jobs;

/* It leaks 20 strings. The buffer of stdout then takes the place of the array that had them. */
static void stdio(void)
{
    char **names = keep(calloc(1000, sizeof *names));
    for (int i = 0; i < 20; i++)
        names[100 + i] = strdup("a line of text");
    free(keep(names));
    CHECK(fputc('x', stdout) != EOF);
}

/* Each job is held only by a pointer to its last word, which is where the next chunk starts. */
static void last_word(void)
{
    for (long id = 0; id < 1000; id++) {
        struct job *job = malloc(sizeof *job);
        *job = (struct job){id, 0, {jobs}};
        jobs = &job->link;
    }
}

static struct link *new_cycle(size_t size)
{
    struct link *head = calloc(1, size);
    head->next = calloc(1, size);
    head->next->next = head;
    return head;
}

/* Keeps 100 empty slots by three pointers, which look like a vector with spare capacity. */
static struct link **slots_with_cursor_at(int position)
{
    static struct {
        struct link **begin, **cursor, **end;
    } slots;
    slots.begin = calloc(100, sizeof(struct link *));
    slots.cursor = slots.begin + position;
    slots.end = slots.begin + 100;
    keep(&slots);
    return slots.begin;
}

/* Every slot holds a cycle, past the cursor too. */
static void ring_buffer(void)
{
    struct link **slots = slots_with_cursor_at(30);
    for (int i = 0; i < 100; i++)
        slots[i] = new_cycle(sizeof(struct link));
}

/* The kind of block changes after the cursor. */
static void cursor(void)
{
    struct link **slots = slots_with_cursor_at(50);
    for (int i = 0; i < 100; i++)
        slots[i] = new_cycle(i < 80 ? 16 : 64);
}

/* Each starts like a std::string, and a few have a pointer in the word that a string leaves. */
static void buffers(void)
{
    static struct buffer {
        char *bytes;
        size_t length, capacity;
        struct link *waiters;
    } * table[100];
    for (int i = 0; i < 100; i++) {
        table[i] = malloc(sizeof *table[i]);
        *table[i] = (struct buffer){calloc(1, 64), 0, 64, i % 10 ? NULL : new_cycle(16)};
    }
    keep(table);
}

/* It leaks one block. A string ends in what was a pointer, which now leads into that block. */
static void cut_by_text(void)
{
    static char **words;
    char *leaked = calloc(1, 100000);
    words = calloc(5, sizeof *words);
    words[4] = leaked + 0x10000;
    char *text = keep(words);
    memset(text, 'c', 4 * sizeof *words + 1);
    text[4 * sizeof *words + 1] = 0;
    keep(&words);
}

NOINLINE static void leak(size_t size)
{
    memset(keep(malloc(size)), 0, size);
}

/* The parent leaks 100 bytes and the child 30. Shared memory holds one more block. */
static void forks(void)
{
    void **shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    *shared = malloc(200);
    leak(100);
    if (fork() == 0)
        leak(30);
    else
        CHECK(wait(NULL) > 0);
}

/* A large request makes malloc merge the small chunks, which are in no list meanwhile. */
static void *churn(void *barrier)
{
    static void *blocks[2000];
    for (bool is_first = true;; is_first = false) {
        for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
            blocks[i] = malloc(64);
        for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
            free(blocks[i]);
        if (is_first)
            pthread_barrier_wait(barrier);
        free(keep(malloc(5000)));
    }
    return NULL;
}

/* It leaks one block, and exits while a thread allocates. */
static void busy(void)
{
    static pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, NULL, churn, &barrier) == 0);
    leak(1000);
    pthread_barrier_wait(&barrier);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } WAYS[] = {{"stdio", stdio},
                {"last_word", last_word},
                {"ring_buffer", ring_buffer},
                {"cursor", cursor},
                {"buffers", buffers},
                {"cut_by_text", cut_by_text},
                {"fork", forks},
                {"busy", busy}};

    for (size_t i = 0; count == 2 && i < sizeof WAYS / sizeof *WAYS; i++) {
        if (strcmp(arguments[1], WAYS[i].name) == 0)
            WAYS[i].run();
    }
    say("ready");
    while (wait_for_line())
        say("done");
    return 0;
}
