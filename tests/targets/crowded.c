/* crowded MIB: as `rounds`, but the only free addresses near its libraries are the MIB mebibytes
 * under its stack. Run it without address randomization, which puts the stack near the libraries.
 */
#include <stdint.h>
#include <sys/mman.h>

#include "workers.h"

#define MIB ((size_t)1 << 20)
#define BEYOND_ANY_JUMP (4096 * MIB)

/* Maps every free page of the range. `size` is a power of two. */
static void fill(char *start, size_t size) // NOLINT(misc-no-recursion)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;

    if (mmap(start, size, PROT_NONE, flags, -1, 0) == MAP_FAILED && size > (size_t)getpagesize()) {
        fill(start, size / 2);
        fill(start + size / 2, size / 2);
    }
}

int main(int argc, char **argv)
{
    char *stack = __builtin_frame_address(0);

    CHECK(argc == 2);
    stack -= (uintptr_t)stack % getpagesize();
    fill(stack - strtoul(argv[1], NULL, 10) * MIB - BEYOND_ANY_JUMP, BEYOND_ANY_JUMP);
    say("ready");
    serve_rounds();
    return 0;
}
