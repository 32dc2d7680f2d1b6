/* Says "NUMBER CODE PID VALUE" for each signal that it gets, or "NUMBER CODE ADDRESS" for a fault.
 * The lines "raise", "breakpoint" and "fault" make it cause one itself. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#include "machine.h"
#include "workers.h"

static sigjmp_buf after_fault;

static void echo_signal(int number, siginfo_t *info, void *context)
{
    char line[64];

    pass_breakpoint(info, context);
    (void)snprintf(line, sizeof line, "%d %d %d %d", number, info->si_code, info->si_pid,
                   info->si_value.sival_int);
    say(line);
}

static void echo_fault(int number, siginfo_t *info, void *context)
{
    char line[64];

    (void)context;
    (void)snprintf(line, sizeof line, "%d %d %p", number, info->si_code, info->si_addr);
    say(line);
    siglongjmp(after_fault, 1);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};

    CHECK(sigaction(number, &action, NULL) == 0);
}

static void fault(void)
{
    if (sigsetjmp(after_fault, 1) == 0)
        *(volatile char *)keep((void *)0x123) = 0;
}

int main(void)
{
    char line[16];

    handle(SIGUSR1, echo_signal);
    handle(SIGINT, echo_signal);
    handle(SIGTRAP, echo_signal);
    handle(SIGRTMIN, echo_signal);
    handle(SIGSEGV, echo_fault);
    say("ready");
    while (read_line(line, sizeof line)) {
        CHECK(allocate_round() != NULL);
        if (strcmp(line, "raise") == 0)
            CHECK(raise(SIGTRAP) == 0);
        else if (strcmp(line, "breakpoint") == 0)
            __asm__ volatile(BREAKPOINT);
        else if (strcmp(line, "fault") == 0)
            fault();
        say("done");
    }
    return 0;
}
