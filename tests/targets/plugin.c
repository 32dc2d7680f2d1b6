/* A library for plugin_host.c. Two builds differ in the name of their call site and in the size of
 * its frame, so neither the names nor the unwind rules of one fit the other. */
#include <stdlib.h>

#include "target.h"

#ifndef SITE
#define SITE plugin_site
#endif

void plugin_run(void);

static NOINLINE void SITE(void)
{
    char scratch[sizeof STRINGIFY(SITE) * 4];

    keep(scratch);
    keep(malloc(100));
}

void plugin_run(void)
{
    SITE();
    keep(NULL);
}
