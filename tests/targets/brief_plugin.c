/* A library whose allocating function is called NAME. */
#include <stdlib.h>

#include "target.h"

static NOINLINE void *NAME(void)
{
    return keep(malloc(8));
}

void plugin_leak(void)
{
    keep(NAME());
}
