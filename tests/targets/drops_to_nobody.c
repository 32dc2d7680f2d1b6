/* A daemon that starts as root and becomes nobody, which also makes it not dumpable. For each line
 * it does three rounds: in its main thread, in a new thread, and in a new child. */
#include <grp.h>

#include "workers.h"

#define NOBODY 65534

static void *do_round(void *unused)
{
    CHECK(allocate_round() != NULL);
    return unused;
}

int main(void)
{
    CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    for (say("ready"); wait_for_line(); say("done")) {
        do_round(NULL);
        CHECK(pthread_join(start_thread(do_round, NULL), NULL) == 0);
        pid_t child = fork();
        if (child == 0) {
            do_round(NULL);
            _exit(0);
        }
        expect_success(child);
    }
    return 0;
}
