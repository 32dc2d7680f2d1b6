#include "output/formats/json_threads.h"

json_t *json_threads(const struct profile *profile)
{
    (void)profile;
    return json_array();
}
