/* Holds BLOCKS blocks in a table, leaks LEAKS others, and never rests: it swaps the table's
 * pointers, or replaces their blocks.
 *
 * Usage: moving_pointers swap|replace BLOCKS LEAKS */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "target.h"

#define LEAK_SIZE 1000

static void *volatile *table;
static size_t blocks;

static size_t random_slot(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % blocks;
}

static void *swap(void *unused)
{
    for (uint64_t state = 1;;) {
        size_t one = random_slot(&state), other = random_slot(&state);
        void *moved = table[one];
        table[one] = table[other];
        table[other] = moved;
    }
    return unused;
}

static void *replace(void *unused)
{
    for (uint64_t state = 1;;) {
        size_t slot = random_slot(&state);
        free(table[slot]);
        table[slot] = malloc(16 + random_slot(&state) % 300);
    }
    return unused;
}

static void *leak(void *count)
{
    for (size_t i = 0; i < *(size_t *)count; i++)
        memset(keep(malloc(LEAK_SIZE)), 0, LEAK_SIZE);
    /* The mover may take this arena over. A link to the next chunk would then point into the last
     * leak, and hold it. */
    static void *volatile fence;
    fence = malloc(LEAK_SIZE);
    return fence;
}

int main(int count, char **arguments)
{
    CHECK(count == 4);
    blocks = strtoul(arguments[2], NULL, 10);
    size_t leaks = strtoul(arguments[3], NULL, 10);
    table = calloc(blocks, sizeof *table);
    for (size_t slot = 0; slot < blocks; slot++)
        table[slot] = calloc(1, 32);

    pthread_t mover, leaker;
    CHECK(pthread_create(&mover, NULL, strcmp(arguments[1], "swap") == 0 ? swap : replace, NULL) ==
          0);
    CHECK(pthread_create(&leaker, NULL, leak, &leaks) == 0 && pthread_join(leaker, NULL) == 0);
    say("ready");
    while (wait_for_line())
        say("done");
    return 0;
}
