/* For a line "COUNT", forks or ends workers until there are that many, and then has each of them do
 * a round. The oldest end first. */
#include "workers.h"

enum {
    MAX_FORKS = 256
};

static struct {
    pid_t pid;
    int orders;
} workers[MAX_FORKS];
static int first, end, replies[2];

static void add_worker(void)
{
    int orders[2];
    char byte;

    CHECK(end < MAX_FORKS && pipe(orders) == 0);
    workers[end].orders = orders[1];
    workers[end].pid = fork();
    CHECK(workers[end].pid >= 0);
    if (workers[end++].pid) {
        close(orders[0]);
        return;
    }
    for (int i = first; i < end; i++)
        close(workers[i].orders);
    while (read(orders[0], &byte, 1) == 1)
        CHECK(allocate_round() && write(replies[1], &byte, 1) == 1);
    _exit(0);
}

static void keep_workers(long count)
{
    while (end - first < count)
        add_worker();
    for (; end - first > count; first++) {
        close(workers[first].orders);
        expect_success(workers[first].pid);
    }
}

int main(void)
{
    char line[16], byte = 0;

    CHECK(pipe(replies) == 0);
    for (say("ready"); read_line(line, sizeof line); say("done")) {
        keep_workers(strtol(line, NULL, 10));
        for (int i = first; i < end; i++)
            CHECK(write(workers[i].orders, &byte, 1) == 1 && read(replies[0], &byte, 1) == 1);
    }
    keep_workers(0);
    return 0;
}
