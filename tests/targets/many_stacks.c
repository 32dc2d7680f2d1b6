/* For a line "STACKS ROUNDS", allocates and frees a block under STACKS distinct stacks, ROUNDS
 * times each. A stack encodes its number in binary as frames of zero() and one(), with the highest
 * bit as the leaf. */
#include <stdlib.h>

#include "target.h"

enum {
    BITS = 17
};

typedef void *digit(unsigned long number, int bits_left);

static digit zero, one;
static digit *const DIGITS[] = {zero, one};

static NOINLINE void *zero(unsigned long number, int bits_left)
{
    return keep(bits_left ? DIGITS[number % 2](number / 2, bits_left - 1) : malloc(16));
}

static NOINLINE void *one(unsigned long number, int bits_left)
{
    return keep(bits_left ? DIGITS[number % 2](number / 2, bits_left - 1) : malloc(16));
}

int main(void)
{
    char line[32];

    for (say("ready"); read_line(line, sizeof line); say("done")) {
        char *rest;
        unsigned long stacks = strtoul(line, &rest, 10);

        for (unsigned long rounds = strtoul(rest, NULL, 10); rounds; rounds--) {
            for (unsigned long number = 0; number < stacks; number++)
                free(DIGITS[number % 2](number / 2, BITS - 1));
        }
    }
    return 0;
}
