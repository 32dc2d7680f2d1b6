/* A master with two workers, and a third once it has read a line. For each line, every one of them
 * does a round. */
#include "workers.h"

enum {
    MAX_WORKERS = 3
};

static int orders[MAX_WORKERS][2], replies[2];

static void add_worker(int number)
{
    char byte;

    CHECK(pipe(orders[number]) == 0);
    if (fork() != 0)
        return;
    close(orders[number][1]);
    while (read(orders[number][0], &byte, 1) == 1)
        CHECK(allocate_round() && write(replies[1], &byte, 1) == 1);
    _exit(0);
}

int main(void)
{
    int count = 0;
    char byte = 0;

    CHECK(pipe(replies) == 0);
    while (count < MAX_WORKERS - 1)
        add_worker(count++);
    for (say("ready"); wait_for_line(); say("done")) {
        if (count < MAX_WORKERS)
            add_worker(count++);
        for (int i = 0; i < count; i++)
            CHECK(write(orders[i][1], &byte, 1) == 1 && read(replies[0], &byte, 1) == 1);
        CHECK(allocate_round());
    }
    return 0;
}
