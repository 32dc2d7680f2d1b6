#include "report/summary_threads.h"

void summary_print_threads(const struct profile *profile)
{
    (void)profile;
}
