/* Allocates under a fast timer until the signal interrupts code outside every loaded ELF file,
 * which must be the profiler's. The handler then prints "parked", and returns only after another
 * input line. With "fork", a child of the handler does that, and does a round instead of returning.
 */
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>

#include "machine.h"
#include "workers.h"

enum {
    TICK_MICROSECONDS = 300,
    /* The signal may never land in the profiler's code. After this many ticks, park anywhere. */
    MAX_TICKS = 3000,
};

static volatile sig_atomic_t ticks_left;
static bool forks;

static int contains(struct dl_phdr_info *module, size_t size, void *address)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t offset = *(uintptr_t *)address - module->dlpi_addr - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && offset < segment->p_memsz)
            return 1;
    }
    return 0;
}

static void set_timer(void)
{
    struct itimerval once = {.it_value.tv_usec = TICK_MICROSECONDS};

    CHECK(setitimer(ITIMER_REAL, &once, NULL) == 0);
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    uintptr_t address = (uintptr_t)SAVED_PC(context);

    (void)number;
    (void)info;
    if (--ticks_left > 0 && dl_iterate_phdr(contains, &address)) {
        set_timer();
        return;
    }
    pid_t child = forks ? fork() : 0;
    if (child == 0) {
        say("parked");
        CHECK(wait_for_line());
    }
    if (forks && child == 0)
        _exit(!allocate_round());
    if (forks)
        expect_success(child);
    ticks_left = 0;
}

int main(int argc, char **argv)
{
    static char alternate[1 << 16];
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    CHECK(argc == 2);
    forks = strcmp(argv[1], "fork") == 0;
    if (strcmp(argv[1], "alternate") == 0)
        CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    say("ready");
    while (wait_for_line()) {
        ticks_left = MAX_TICKS;
        set_timer();
        while (ticks_left > 0)
            churn();
        say("done");
    }
    return 0;
}
