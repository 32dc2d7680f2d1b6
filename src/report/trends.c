#include "report/trends.h"

void trends_find(struct profile *profile, const struct recorded_process *processes)
{
    (void)profile, (void)processes;
}
