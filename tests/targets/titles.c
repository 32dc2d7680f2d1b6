/* Forks a worker, which gives itself a new title as a server's workers do. */
#include <sys/prctl.h>

#include "workers.h"

int main(int argc, char **argv)
{
    pid_t child = fork();

    if (child == 0) {
        CHECK(argc == 1 && prctl(PR_SET_NAME, "WORKER") == 0);
        memset(argv[0], 0, strlen(argv[0]));
        memcpy(argv[0], "WORKER idle", sizeof "WORKER idle");
        say("ready");
        serve_rounds();
        _exit(0);
    }
    expect_success(child);
    return 0;
}
