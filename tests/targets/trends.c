/* trends: fills a bounded cache and a queue before it says "ready". A line "ROUNDS WORD..." then
 * does so many rounds, 4 ms apart, each with the steps that the words name. */
#include <stdlib.h>

#include "target.h"

enum {
    CACHED = 2000,
    CACHED_SIZE = 20000,
    SMALL_SIZE = 1000,
    QUEUE_STEP = 64 << 10,
    OLD_QUEUE = 64 << 20,
    TABLE_SIZE = 2 << 20,
    MIB = 1 << 20,
};

struct entry {
    struct entry *next;
    char payload[SMALL_SIZE - sizeof(void *)];
};

struct queue {
    char *bytes;
    size_t used, capacity;
};

struct entry *g_entries;
void *g_cache[CACHED], *g_table, *g_untouched;
struct queue g_new_queue, g_old_queue;

static void *fill(void *block, size_t size)
{
    CHECK(block);
    return keep(memset(block, 1, size));
}

static NOINLINE void true_leak(void)
{
    fill(malloc(SMALL_SIZE), SMALL_SIZE);
}

static NOINLINE void leak_of_cached_size(void)
{
    fill(malloc(CACHED_SIZE), CACHED_SIZE);
}

static NOINLINE void unbounded_cache(void)
{
    struct entry *entry = fill(malloc(sizeof *entry), sizeof *entry);

    entry->next = g_entries;
    g_entries = entry;
}

static NOINLINE void bounded_cache(void)
{
    static size_t next;
    void *block = fill(malloc(CACHED_SIZE), CACHED_SIZE);

    free(g_cache[next]);
    g_cache[next] = block;
    next = (next + 1) % CACHED;
}

static NOINLINE void enqueue(struct queue *queue, size_t size)
{
    if (queue->used + size > queue->capacity) {
        queue->capacity = queue->used + size + MIB / 2;
        queue->bytes = realloc(queue->bytes, queue->capacity);
        CHECK(queue->bytes);
    }
    memset(queue->bytes + queue->used, 1, size);
    queue->used += size;
}

static NOINLINE void build_table(void)
{
    if (!g_table)
        g_table = fill(malloc(TABLE_SIZE), TABLE_SIZE);
}

static NOINLINE void reserve(void)
{
    if (!g_untouched)
        g_untouched = calloc(1024, MIB);
    CHECK(g_untouched);
}

static void do_round(const char *words)
{
    if (strstr(words, "leak"))
        true_leak();
    if (strstr(words, "unbounded"))
        unbounded_cache();
    if (strstr(words, "cache"))
        bounded_cache();
    if (strstr(words, "twin"))
        leak_of_cached_size();
    if (strstr(words, "new-queue"))
        enqueue(&g_new_queue, QUEUE_STEP);
    if (strstr(words, "old-queue"))
        enqueue(&g_old_queue, QUEUE_STEP);
    if (strstr(words, "table"))
        build_table();
    if (strstr(words, "reserve"))
        reserve();
}

int main(void)
{
    char line[128];

    for (int i = 0; i < CACHED; i++)
        bounded_cache();
    enqueue(&g_old_queue, OLD_QUEUE);
    for (say("ready"); read_line(line, sizeof line); say("done")) {
        for (long rounds = strtol(line, NULL, 10); rounds > 0; rounds--) {
            do_round(line);
            usleep(4000);
        }
    }
    return 0;
}
