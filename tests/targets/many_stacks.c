/* For a line "STACKS ROUNDS", allocates and frees a block under STACKS distinct stacks, ROUNDS
 * times each. A stack encodes its number in binary as frames of zero() and one(), with the highest
 * bit as the leaf. With the argument "keep", nothing is freed. For the line "leak", leaks 200
 * blocks of 64 KiB. */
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

static NOINLINE void late_leak(void)
{
    for (int i = 0; i < 200; i++)
        keep(malloc(1 << 16));
}

int main(int argc, char **argv)
{
    bool keeps = argc > 1 && strcmp(argv[1], "keep") == 0;
    char line[32];

    for (say("ready"); read_line(line, sizeof line); say("done")) {
        char *rest;
        unsigned long stacks = strtoul(line, &rest, 10);

        if (strcmp(line, "leak") == 0)
            late_leak();
        for (unsigned long rounds = strtoul(rest, NULL, 10); rounds; rounds--) {
            for (unsigned long number = 0; number < stacks; number++) {
                void *block = DIGITS[number % 2](number / 2, BITS - 1);

                if (!keeps)
                    free(block);
            }
        }
    }
    return 0;
}
