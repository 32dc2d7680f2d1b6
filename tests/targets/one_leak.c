/* Leaks one block at its start, and one for each line. Two builds can differ in nothing but the
 * name of the call site. */
#include <stdlib.h>

#include "target.h"

#ifndef SITE
#define SITE site_one
#endif

static NOINLINE void SITE(void)
{
    keep(malloc(4 << 20));
}

int main(void)
{
    SITE();
    for (say("ready"); wait_for_line(); say("done"))
        SITE();
    return 0;
}
