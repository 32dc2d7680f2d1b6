/* For each line starts a thread, which starts another. Each leaks one block. */
#include <pthread.h>
#include <stdlib.h>

#include "target.h"

static void run_thread(void *(*body)(void *))
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *grandchild(void *unused)
{
    keep(malloc(200));
    return unused;
}

static void *child(void *unused)
{
    keep(malloc(100));
    run_thread(grandchild);
    return unused;
}

int main(void)
{
    for (say("ready"); wait_for_line(); say("done"))
        run_thread(child);
    return 0;
}
