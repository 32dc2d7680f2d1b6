/* Blocks in read() until SIGUSR1 interrupts it, and prints how the call ended. The handler awaits a
 * line, runs another handler and makes many system calls. It leaves an ignored signal pending,
 * which stops a traced thread just as it returns to the call's EINTR. */
#include <signal.h>
#include <stdlib.h>

#include "target.h"

static void on_inner_signal(int number)
{
    (void)number;
}

static void on_signal(int number)
{
    (void)number;
    say("handling");
    CHECK(wait_for_line() && raise(SIGUSR2) == 0);
    for (int i = 0; i < 100; i++)
        getppid();
    CHECK(raise(SIGCHLD) == 0);
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_signal};
    int silent[2];
    char byte;

    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, SIGCHLD);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && signal(SIGUSR2, on_inner_signal) != SIG_ERR);
    CHECK(pipe(silent) == 0);
    free(keep(malloc(1)));
    say("ready");
    say(read(silent[0], &byte, 1) < 0 ? strerrorname_np(errno) : "returned");
    return wait_for_line();
}
