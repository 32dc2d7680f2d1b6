/* A library for plugin_host.c that makes the process non-dumpable. A tracer without CAP_SYS_PTRACE
 * is then refused its memory and most of its files in /proc. */
#include <sys/prctl.h>

#include "target.h"

void plugin_run(void);

void plugin_run(void)
{
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
}
