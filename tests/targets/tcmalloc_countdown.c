/* A library to preload into mongod 8.3, to count its main thread's allocations without the
 * profiler. Google's tcmalloc takes the size of each, plus one, from a countdown to its own next
 * sample.
 *
 * The library says "ready", and lets the program start after a line. At the exit it says by how
 * much the countdown has fallen. */
#include <stdio.h>
#include <sys/syscall.h>

#include "target.h"

#define START (1L << 50)

extern __thread struct {
    long before[3], bytes_until_sample;
} tcmalloc_sampler;

__attribute__((constructor)) static void start_countdown(void)
{
    say("ready");
    wait_for_line();
    tcmalloc_sampler.bytes_until_sample = START;
}

void _exit(int status)
{
    char line[64];
    int length =
        snprintf(line, sizeof line, "counted %ld\n", START - tcmalloc_sampler.bytes_until_sample);

    if (write(STDOUT_FILENO, line, (size_t)length) != length)
        status = 1;
    for (;;)
        syscall(SYS_exit_group, status);
}
