/* pairs THREADS WORK: makes malloc/free pairs of 16 to 512 bytes, five frames deep, with WORK steps
 * of arithmetic between them. It answers each line of its input with a number of nanoseconds:
 *
 *   run MS      what a pair takes, when every thread makes them for MS milliseconds
 *   burst N     what N pairs take in one thread
 *   leak MS     nothing; it leaks from stacks of up to 60 KiB for MS milliseconds, in bursts
 *   gap IDLE    the longest that the process stood still since the last such line; from the first
 *               one on, one thread watches the clock, the others allocate now and then, and IDLE
 *               more do nothing
 */
#include "load.h"

#include <stdatomic.h>
#include <string.h>

static unsigned long work;
static atomic_bool enough;
static _Atomic uint64_t pairs_made, longest_gap;
static pthread_barrier_t everyone;

#define FRAME(name, callee)                                                                        \
    static __attribute__((noinline)) void *name(size_t size)                                       \
    {                                                                                              \
        void *block = callee(size);                                                                \
        __asm__ volatile("" : "+r"(block));                                                        \
        return block;                                                                              \
    }
FRAME(fifth, malloc)
FRAME(fourth, fifth)
FRAME(third, fourth)
FRAME(second, third)
FRAME(first, second)

static uint64_t make_pair(uint64_t state)
{
    for (unsigned long step = 0; step <= work; step++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        __asm__ volatile("" : "+r"(state));
    }
    char *block = first(16 + (state >> 33) % 497);
    *(volatile char *)block = 0;
    free(block);
    return state;
}

static void *run(void *unused)
{
    for (uint64_t state = 1;;) {
        uint64_t pairs = 0;
        pthread_barrier_wait(&everyone);
        for (; !atomic_load_explicit(&enough, memory_order_relaxed); pairs++)
            state = make_pair(state);
        pairs_made += pairs;
        pthread_barrier_wait(&everyone);
    }
    return unused;
}

static void start_threads(unsigned long count, void *(*body)(void *))
{
    for (pthread_t thread; count > 0; count--)
        pthread_create(&thread, NULL, body, NULL);
}

static double time_run(unsigned long threads, unsigned long milliseconds)
{
    static int started;
    if (!started++) {
        pthread_barrier_init(&everyone, NULL, (unsigned)threads + 1);
        start_threads(threads, run);
    }
    enough = 0;
    pairs_made = 0;
    uint64_t start = now();
    pthread_barrier_wait(&everyone);
    usleep((useconds_t)milliseconds * 1000);
    enough = 1;
    pthread_barrier_wait(&everyone);
    return (double)(now() - start) / (double)pairs_made;
}

static double time_burst(unsigned long pairs)
{
    uint64_t start = now();
    for (uint64_t state = 1; pairs > 0; pairs--)
        state = make_pair(state);
    return (double)(now() - start);
}

static __attribute__((noinline)) void leak_below(size_t depth)
{
    char frame[depth + 1];
    void *block = first(16);
    __asm__ volatile("" : : "r"(frame), "r"(block) : "memory");
}

static double leak(unsigned long milliseconds)
{
    for (uint64_t end = now() + milliseconds * 1000000; now() < end; usleep(200000)) {
        for (size_t i = 0; i < 2000; i++)
            leak_below(i % 8 ? 11000 : 60000);
    }
    return 0;
}

static void *watch_clock(void *unused)
{
    for (uint64_t last = now(), next;; last = next) {
        next = now();
        if (next - last > longest_gap)
            longest_gap = next - last;
    }
    return unused;
}

static void *allocate_now_and_then(void *unused)
{
    for (uint64_t state = 1;; usleep(1000))
        state = make_pair(state);
    return unused;
}

static double take_gap(unsigned long threads, unsigned long idle_threads)
{
    static int started;
    if (!started++) {
        start_idle_threads(idle_threads);
        start_threads(1, watch_clock);
        start_threads(threads - 2, allocate_now_and_then);
    }
    return (double)atomic_exchange(&longest_gap, 0);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    unsigned long threads = strtoul(argv[1], NULL, 10);
    work = strtoul(argv[2], NULL, 10);
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        unsigned long number = strtoul(line + strcspn(line, " "), NULL, 10);
        if (line[0] == 'r')
            printf("%f\n", time_run(threads, number));
        else if (line[0] == 'l')
            printf("%f\n", leak(number));
        else
            printf("%f\n", line[0] == 'b' ? time_burst(number) : take_gap(threads, number));
    }
    _exit(0);
}
