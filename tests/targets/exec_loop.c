/* exec_loop [again]: starts threads, and the last of them runs the program again; for ever. */
#include "workers.h"

enum {
    IDLE_THREADS = 20
};

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void *run_again(void *program)
{
    churn();
    CHECK(execl(program, program, "again", NULL) == 0);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        say("ready");
    for (int i = 0; i < IDLE_THREADS; i++)
        start_thread(idle, NULL);
    start_thread(run_again, argv[0]);
    return pause();
}
