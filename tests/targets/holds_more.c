/* holds_more EXTRA: ends with 10,000 blocks of 400 bytes, and EXTRA more from another site. */
#include "workers.h"

static NOINLINE void *load(void)
{
    return keep(malloc(400));
}

static NOINLINE void *remember(void)
{
    return keep(malloc(400));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (int i = 0; i < 10000; i++)
        load();
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        remember();
    return 0;
}
