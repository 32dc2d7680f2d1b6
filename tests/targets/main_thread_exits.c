/* At the first line the main thread exits, and another one says "done" and serves the rest. */
#include <sys/syscall.h>

#include "workers.h"

static void *take_over(void *main_thread)
{
    CHECK(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
    say("done");
    serve_rounds();
    _exit(0);
}

int main(void)
{
    static pthread_t main_thread;

    main_thread = pthread_self();
    say("ready");
    CHECK(wait_for_line());
    start_thread(take_over, &main_thread);
    /* pthread_exit() would load libgcc, and so change the code that the test compares. */
    syscall(SYS_exit, 0);
    return 1;
}
