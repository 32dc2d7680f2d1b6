/* A library that frees its caller's block. */
#include <stdlib.h>

#include "target.h"

void plugin_release(void *block);
void plugin_release(void *block)
{
    free(block);
    keep(NULL);
}
