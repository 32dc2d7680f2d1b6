#include "base/bus_error.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_uint repairs;

bool bus_error_repair(const siginfo_t *info)
{
    if (info->si_signo != SIGBUS || info->si_code != BUS_ADRERR)
        return false;
    int saved_errno = errno;
    uint64_t size = (uint64_t)getpagesize();
    repairs++;
    void *zeros = mmap((void *)align_down((uintptr_t)info->si_addr, size), size, PROT_READ,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    errno = saved_errno;
    return zeros != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (bus_error_repair(info))
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void bus_error_guard(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}

unsigned bus_error_count(void)
{
    return repairs;
}
