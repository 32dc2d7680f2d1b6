/* For a line "ROUNDS SITE SIZE [SITE SIZE]...", calls the sites of every_call.h in turn, ROUNDS
 * times. The blocks of every second round are freed. */
#include "every_call.h"

enum {
    MAX_STEPS = 8
};

struct step {
    const struct call *call;
    size_t size;
};

static const struct call *find_call(const char *name)
{
    for (size_t i = 0; i < CALL_COUNT; i++) {
        if (strcmp(CALLS[i].name, name) == 0)
            return &CALLS[i];
    }
    _exit(2);
}

static NOINLINE void repeat(const struct step *steps, size_t count, size_t rounds)
{
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            void *block = steps[i].call->allocate(steps[i].size);

            CHECK(block);
            if (round % 2)
                free(block);
        }
    }
}

int main(void)
{
    char line[256];

    for (say("ready"); read_line(line, sizeof line); say("done")) {
        struct step steps[MAX_STEPS];
        size_t count = 0;
        char *rest;
        size_t rounds = strtoul(line, &rest, 10);

        while (*rest && count < MAX_STEPS) {
            rest++;
            steps[count].call = find_call(strsep(&rest, " "));
            CHECK(rest);
            steps[count++].size = strtoul(rest, &rest, 10);
        }
        repeat(steps, count, rounds);
    }
    return 0;
}
