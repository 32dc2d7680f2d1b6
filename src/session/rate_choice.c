#include "session/rate_choice.h"

struct rate_policy rate_choose_policy(const struct options *options)
{
    return (struct rate_policy){options->rate};
}
