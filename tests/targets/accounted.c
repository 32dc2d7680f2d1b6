/* "accounted LOAD SEED" runs one load and keeps its own accounts. Each of its processes says its
 * pid and its true alloc_objects, alloc_space, inuse_objects, inuse_space and peak_space. With no
 * arguments it lists the loads. The number of calls never depends on the clock. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "target.h"

enum {
    SLOTS = 100000,
    KIB = 1024,
};

static struct {
    long calls, bytes, live_blocks, live_bytes, peak;
} truth;

static struct slot {
    void *block;
    long size;
} slots[SLOTS];

static uint64_t random_state;

static long random_below(long limit)
{
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (long)(random_state >> 33) % limit;
}

static NOINLINE struct slot take(long size)
{
    truth.calls++;
    truth.bytes += size;
    truth.live_blocks++;
    truth.live_bytes += size;
    if (truth.live_bytes > truth.peak)
        truth.peak = truth.live_bytes;
    return (struct slot){keep(malloc((size_t)size)), size};
}

static void give_back(struct slot slot)
{
    if (!slot.block)
        return;
    truth.live_blocks--;
    truth.live_bytes -= slot.size;
    free(slot.block);
}

static void replace(long index, long size)
{
    give_back(slots[index]);
    slots[index] = size ? take(size) : (struct slot){0};
}

static NOINLINE void leak(long blocks, long size)
{
    while (blocks--)
        take(size);
}

static NOINLINE void churn(long pairs, long size)
{
    while (pairs--)
        give_back(take(size));
}

/* Each step is so many short-lived blocks, and one that leaks. */
static void serve(long steps, long pairs, long size, long leaked)
{
    while (steps--) {
        churn(pairs, size);
        leak(1, leaked);
    }
}

static void report(void)
{
    char line[160];

    snprintf(line, sizeof line, "%d %ld %ld %ld %ld %ld", getpid(), truth.calls, truth.bytes,
             truth.live_blocks, truth.live_bytes, truth.peak);
    say(line);
}

static void short_burst(void)
{
    leak(3000, 64);
}

static void long_burst(void)
{
    leak(200000, 64);
}

static void mixed_sizes(void)
{
    for (int i = 0; i < 50000; i++)
        leak(1, 8 << random_below(10));
}

static void spike(void)
{
    for (long i = 0; i < SLOTS; i++)
        replace(i, 100);
    for (long i = 0; i < SLOTS - 2000; i++)
        replace(i, 0);
}

static void sawtooth(void)
{
    for (int tooth = 0; tooth < 10; tooth++) {
        for (long i = 0; i < 20000; i++)
            replace(i, 0);
        for (long i = 0; i < 20000; i++)
            replace(i, 16 + random_below(500));
    }
}

static void random_turnover(void)
{
    for (int i = 0; i < 300000; i++)
        replace(random_below(10000), 16 + random_below(200));
}

static void cache(void)
{
    for (long i = 0; i < 10L * SLOTS; i++)
        replace(i % SLOTS, 16 + random_below(200));
}

/* Slow enough for the automatic rate to settle. */
static void paced_turnover(void)
{
    for (long i = 0; i < 60000; i++) {
        replace(i % 10000, 16 + random_below(2000));
        if (i % 200 == 0)
            usleep(2000);
    }
}

static void leak_in_churn(void)
{
    serve(2000, 50, 4000, 32);
}

static void large_then_small(void)
{
    churn(2000, 64L * KIB);
    leak(100000, 8);
}

static void leak_then_churn(void)
{
    leak(100, 1024L * KIB);
    churn(100000, 64L * KIB);
}

static void bursts_and_pauses(void)
{
    for (int burst = 0; burst < 4; burst++, usleep(60000))
        serve(5000, 4, 300, 200);
}

static void idle_then_busy(void)
{
    for (int i = 0; i < 10; i++, usleep(20000))
        leak(1, 100);
    serve(10000, 10, 500, 250);
}

static void busy_worker(void)
{
    pid_t worker = fork();

    CHECK(worker >= 0);
    if (worker == 0) {
        serve(400, 200, 30000, 2L * KIB);
        report();
        _exit(0);
    }
    CHECK(waitpid(worker, NULL, 0) == worker);
}

#define LOAD(function) STRINGIFY(function), function

static const struct {
    const char *name;
    void (*run)(void);
} LOADS[] = {
    {LOAD(short_burst)},     {LOAD(long_burst)},
    {LOAD(mixed_sizes)},     {LOAD(spike)},
    {LOAD(sawtooth)},        {LOAD(random_turnover)},
    {LOAD(cache)},           {LOAD(paced_turnover)},
    {LOAD(leak_in_churn)},   {LOAD(large_then_small)},
    {LOAD(leak_then_churn)}, {LOAD(bursts_and_pauses)},
    {LOAD(idle_then_busy)},  {LOAD(busy_worker)},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; i < sizeof LOADS / sizeof *LOADS; i++) {
        if (argc < 3) {
            say(LOADS[i].name);
        } else if (strcmp(argv[1], LOADS[i].name) == 0) {
            random_state = strtoull(argv[2], NULL, 10);
            LOADS[i].run();
            report();
        }
    }
    return 0;
}
