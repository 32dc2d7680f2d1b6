/* replaces_itself PROGRAM: allocates, then runs PROGRAM from the thread that the line names: "main"
 * or "other". One more thread allocates all the while. If the exec fails, it says "done". */
#include "workers.h"

static void *replace(void *words)
{
    execv(*(char **)words, words);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker worker;
    char line[16];

    CHECK(argc == 2);
    worker_start(&worker, churn);
    say("ready");
    while (read_line(line, sizeof line)) {
        CHECK(allocate_round() != NULL);
        if (strcmp(line, "main") == 0)
            replace(&argv[1]);
        else
            CHECK(pthread_join(start_thread(replace, &argv[1]), NULL) == 0);
        say("done");
    }
    _exit(0);
}
