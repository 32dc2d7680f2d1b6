/* main() leaks LEAKS blocks, whose addresses it leaves in its own frame, and returns. With an
 * argument it calls exit() instead, and then still holds them, and one more in a register. */
#include <stdlib.h>

#include "target.h"

#define LEAKS 32

NOINLINE static void exit_if(bool should)
{
    if (should)
        exit(0);
}

int main(int count, char **arguments)
{
    void *volatile in_frame[LEAKS];
    for (int i = 0; i < LEAKS; i++)
        in_frame[i] = calloc(1, 100);
    void *in_register = calloc(1, 100);
    exit_if(count > 1);
    free(in_register);
    return !arguments || !in_frame[0];
}
