#include "session/saved_report.h"

#include <errno.h>

int saved_report_run(const struct options *options, struct failure *why)
{
    (void)options;
    return fail(why, ENOSYS, "report is not built yet");
}
