/* leaves_memory PROGRAM: at the first line, calls exec while a child stays in the old address
 * space. The child ends with its parent. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "target.h"

static int stay(void *unused)
{
    (void)unused;
    CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    say("staying");
    for (;;)
        pause();
    return 0;
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[1 << 16];

    CHECK(argc == 2 && clone(stay, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL) > 0);
    CHECK(wait_for_line());
    execv(argv[1], &argv[1]);
    return 1;
}
