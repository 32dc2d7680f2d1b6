#include "session/stacks.h"

#include <errno.h>

int stacks_run(const struct options *options, struct recording **recording, struct failure *why)
{
    (void)options, (void)recording;
    return fail(why, ENOSYS, "stacks is not built yet");
}
