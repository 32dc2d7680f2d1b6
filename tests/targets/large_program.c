/* A program whose own allocator lies before 80 MiB of other code. Each round makes one request. */
#include "target.h"

__asm__(".pushsection filler, \"ax\", %progbits; .zero 80 << 20; .popsection");

static NOINLINE void *pool_take(size_t size)
{
    static char blocks[1 << 16], *next = blocks;

    return (next += size) - size;
}

int main(void)
{
    for (say("ready"); wait_for_line(); say("done"))
        CHECK(pool_take(100));
    return 0;
}
