#include "ptrace/kernel.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>

#include "cpu.h"

int kernel_check(struct failure *why)
{
    struct utsname kernel;
    if (uname(&kernel) < 0 || strverscmp(kernel.release, CPU_OLDEST_LINUX) >= 0)
        return 0;
    return remedy(why,
                  fail(why, ENOTSUP,
                       "on %s, Linux %s cannot restart the system calls that a stop interrupts",
                       kernel.machine, kernel.release),
                  "Use Linux %s or later. `inspect` without --leaks or --pause stops nothing, and "
                  "works here.",
                  CPU_OLDEST_LINUX);
}
