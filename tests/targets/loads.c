/* For a line "NAME COUNT", runs one memory workload. Besides the functions below, NAME may be:
 * "crumbs" to leak COUNT blocks of 8 bytes; "malloc" to leak COUNT MiB; "hold" to resize one block
 * to COUNT MiB; "bury" to leak 1% of what release() holds; "touch" to fault in COUNT MiB of a block
 * from before the attach; "map" or "share" to mmap COUNT MiB, private or shared. */
#include <sys/mman.h>

#include "workers.h"

enum {
    BUFFERS = 64,
    BUFFER = 1 << 16,
};

static NOINLINE void *short_lived(size_t size)
{
    return keep(malloc(size));
}

static NOINLINE void *leak(size_t size)
{
    return keep(malloc(size));
}

/* Calls malloc and free as fast as possible, and leaks one block for every thousand pairs. */
static void tight(size_t pairs)
{
    for (size_t i = 0; i < pairs; i++) {
        free(short_lived(100));
        if (i % 1000 == 0)
            leak(100);
    }
}

/* Leaks 100 bytes, 50 times a second. */
static void drip(size_t drops)
{
    for (size_t i = 0; i < drops; i++, usleep(20000))
        leak(100);
}

/* Leaks a few thousand blocks a second, about as many samples as the automatic rate allows. */
static void hoard(size_t blocks)
{
    for (size_t i = 0; i < blocks; i++) {
        leak(100);
        if (i % 16 == 0)
            usleep(2000);
    }
}

/* Leaks 2 KiB at each step, and keeps 4 MiB of buffers that each live for 64 steps. */
static void serve(size_t steps)
{
    static void *buffers[BUFFERS];

    for (size_t i = 0; i < steps; i++, usleep(1000)) {
        free(buffers[i % BUFFERS]);
        buffers[i % BUFFERS] = short_lived(BUFFER);
        leak(2048);
    }
    /* Replace every buffer, so that all are young at the exit however slow the steps were. */
    for (size_t i = 0; i < BUFFERS; i++) {
        free(buffers[i]);
        buffers[i] = short_lived(BUFFER);
    }
    _exit(0);
}

/* Allocates all the blocks, leaks so many more, and then frees the first in one burst. */
static void release(size_t blocks, size_t leaks)
{
    void **last = NULL;

    for (size_t i = 0; i < blocks; i++) {
        void **block = short_lived(16);

        *block = last;
        last = block;
    }
    while (leaks--)
        leak(16);
    for (void **next; last; last = next) {
        next = *last;
        free(last);
    }
}

static void touch(char *memory, size_t mebibytes)
{
    CHECK(memory && memory != MAP_FAILED);
    for (size_t at = 0; at < mebibytes << 20; at += PAGE)
        ((volatile char *)memory)[at] = 1;
}

static void map(size_t mebibytes, int sharing)
{
    touch(mmap(NULL, mebibytes << 20, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0),
          mebibytes);
}

int main(void)
{
    char line[64], *held = NULL, *older = malloc(64 << 20);

    for (say("ready"); read_line(line, sizeof line); say("done")) {
        char *rest = line;
        const char *name = strsep(&rest, " ");
        size_t count = rest ? strtoul(rest, NULL, 10) : 0;

        if (strcmp(name, "tight") == 0)
            tight(count);
        else if (strcmp(name, "drip") == 0)
            drip(count);
        else if (strcmp(name, "hoard") == 0)
            hoard(count);
        else if (strcmp(name, "release") == 0)
            release(count, 0);
        else if (strcmp(name, "bury") == 0)
            release(count, count / 100);
        else if (strcmp(name, "serve") == 0)
            serve(count);
        else if (strcmp(name, "crumbs") == 0)
            while (count--)
                leak(8);
        else if (strcmp(name, "malloc") == 0)
            touch(leak(count << 20), count);
        else if (strcmp(name, "hold") == 0)
            held = realloc(held, count << 20);
        else if (strcmp(name, "touch") == 0)
            touch(older, count);
        else
            map(count, strcmp(name, "share") == 0 ? MAP_SHARED : MAP_PRIVATE);
    }
    return 0;
}
