/* Takes SIGINT, SIGTERM and SIGHUP with sigwait(), where no tracer sees them, and says the name of
 * each. SIGPWR ends it. */
#include <signal.h>

#include "target.h"

int main(void)
{
    const int wanted[] = {SIGINT, SIGTERM, SIGHUP, SIGPWR};
    sigset_t set;
    int number;

    sigemptyset(&set);
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        sigaddset(&set, wanted[i]);
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
    for (say("ready"); sigwait(&set, &number) == 0 && number != SIGPWR;)
        say(sigabbrev_np(number));
    return 0;
}
