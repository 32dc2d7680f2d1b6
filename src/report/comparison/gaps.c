#include "report/comparison/gaps.h"

bool gaps_in_process(const struct profile *baseline, const struct profile_process *process,
                     size_t type)
{
    return process->totals[type].is_incomplete ||
           (baseline->run.launched && !process->info.ending.known);
}

char *gaps_describe(const struct profile *baseline, size_t type)
{
    VEC_EACH (process, &baseline->processes) {
        if (gaps_in_process(baseline, process, type))
            return xformat("the baseline may lack some of the %s of %s, which %s",
                           profile_type(baseline, type)->name, process->info.name,
                           process->totals[type].is_incomplete ? "it did not see whole"
                                                               : "it did not profile to its end");
    }
    return NULL;
}
