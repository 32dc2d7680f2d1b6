/* spawner COMMAND...: for each input line, runs the command with posix_spawn() and waits for it. */
#include <spawn.h>

#include "workers.h"

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    for (say("ready"); wait_for_line(); say("done")) {
        pid_t child;

        CHECK(posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) == 0);
        expect_success(child);
        allocate_round();
    }
    return 0;
}
