/* Each round makes one request of a pool that refills itself twice, from the same call site. So the
 * inner calls return to the address at which the outer one is awaited. */
#include <stdlib.h>

#include "target.h"

static void *request(size_t size);

static NOINLINE void *pool_take(size_t size)
{
    static char blocks[1024], *next = blocks;

    CHECK(size == 100 || request(size - 100));
    return next++;
}

static NOINLINE void *request(size_t size)
{
    return keep(pool_take(size));
}

int main(void)
{
    for (say("ready"); wait_for_line(); say("done"))
        CHECK(request(300));
    return 0;
}
