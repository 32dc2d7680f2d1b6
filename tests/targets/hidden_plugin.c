/* A library for plugin_host.c that makes its own ELF header unreadable. */
#include <sys/mman.h>

#include "target.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker defines it
extern char __ehdr_start[] __attribute__((visibility("hidden")));

void plugin_run(void);

void plugin_run(void)
{
    CHECK(mprotect(__ehdr_start, 1, PROT_NONE) == 0);
}
