/* For a line "DEPTH", leaks a block under DEPTH frames of descend(). */
#include <stdlib.h>

#include "target.h"

static NOINLINE void *descend(unsigned long depth)
{
    return keep(depth > 1 ? descend(depth - 1) : malloc(100));
}

int main(void)
{
    char line[16];

    for (say("ready"); read_line(line, sizeof line); say("done"))
        descend(strtoul(line, NULL, 10));
    return 0;
}
