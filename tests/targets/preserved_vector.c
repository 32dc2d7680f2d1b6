/* aarch64: waits in read() with the only pointer to a block in d8, which a call preserves. The
 * pointer to a block of 1000 bytes is in d16, which it does not, so that block has leaked. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static __attribute__((noinline)) void allocate(void)
{
    __asm__ volatile("fmov d8, %0" : : "r"(malloc(2000)));
    __asm__ volatile("fmov d16, %0" : : "r"(malloc(1000)));
}

static __attribute__((noinline)) void wipe_stack(void)
{
    volatile char bytes[4096];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

int main(void)
{
    char byte;
    puts("ready");
    fflush(stdout);
    allocate();
    wipe_stack();
    return read(STDIN_FILENO, &byte, 1) < 0;
}
