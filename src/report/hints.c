#include "report/hints.h"

bool hints_print(const struct profile *profile)
{
    (void)profile;
    return false;
}
