/* Leaks a block in a SIGSEGV handler. The input line chooses where the fault happens: in its "own"
 * code or in the "vdso". With an argument, the handler runs on an alternate stack. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "target.h"

static struct timespec *guarded;
static char alternate_stack[1 << 16];

static void handler(int number)
{
    (void)number;
    keep(malloc(100));
    CHECK(mprotect(guarded, sizeof *guarded, PROT_READ | PROT_WRITE) == 0);
}

/* The store is the function's first instruction. An unwinder that subtracts 1 from the interrupted
 * address, as it does from a return address, lands outside the function. */
static NOINLINE void fault_at_entry(struct timespec *time)
{
    time->tv_sec = 0;
}

/* The vDSO serves the coarse clocks by itself, whatever the machine's clock source. */
static NOINLINE void fault_in_vdso(struct timespec *time)
{
    CHECK(clock_gettime(CLOCK_MONOTONIC_COARSE, time) == 0);
}

int main(int argc, char **argv)
{
    stack_t stack = {.ss_sp = alternate_stack, .ss_size = sizeof alternate_stack};
    struct sigaction action = {.sa_handler = handler, .sa_flags = argc > 1 ? SA_ONSTACK : 0};
    char line[16];

    (void)argv;
    CHECK(sigaltstack(&stack, NULL) == 0);
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
    for (say("ready"); read_line(line, sizeof line); say("done")) {
        guarded = mmap(NULL, sizeof *guarded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(guarded != MAP_FAILED);
        if (strcmp(line, "vdso") == 0)
            fault_in_vdso(guarded);
        else
            fault_at_entry(guarded);
    }
    return 0;
}
