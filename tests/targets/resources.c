/* Each round acquires three handles through a wrapper, releases two, and fails to get a fourth. */
#include <stdlib.h>

#include "target.h"

static NOINLINE void *acquire(bool available)
{
    static char handles[1024], *next = handles;

    return available ? next++ : NULL;
}

static NOINLINE void release(void *handle)
{
    CHECK(handle);
}

static NOINLINE void *acquire_or_die(void)
{
    return keep(acquire(true));
}

/* The size is passed on the stack. */
static NOINLINE void *wide(long a, long b, long c, long d, long e, long f, long g, long h,
                           size_t size)
{
    return keep(malloc(size + (size_t)(a + b + c + d + e + f + g + h)));
}

static NOINLINE void use(void)
{
    release(acquire_or_die());
    release(acquire_or_die());
    CHECK(acquire_or_die() && !acquire(false) && wide(0, 0, 0, 0, 0, 0, 0, 0, 77));
}

int main(void)
{
    for (say("ready"); wait_for_line(); say("done"))
        use();
    return 0;
}
