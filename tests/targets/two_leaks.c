/* Leaks three blocks of 1,000 bytes in known_leak(), and one of 200 in new_leak(). Then it says
 * "ready", and exits at the end of its input. glibc rounds up neither size. */
#include <stdlib.h>

#include "target.h"

static NOINLINE void known_leak(void)
{
    keep(malloc(1000));
}

static NOINLINE void start_library(void)
{
    for (int i = 0; i < 3; i++)
        known_leak();
    keep(NULL);
}

static NOINLINE void new_leak(void)
{
    keep(malloc(200));
}

/* A stale pointer on the stack, or in a register, would hide a leak. */
static NOINLINE void wipe_traces(void)
{
    char frames[16384];

    free(keep(malloc(2000)));
    explicit_bzero(frames, sizeof frames);
}

int main(void)
{
    start_library();
    new_leak();
    wipe_traces();
    for (say("ready"); wait_for_line();)
        say("done");
    return 0;
}
