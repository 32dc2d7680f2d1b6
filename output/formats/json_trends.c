#include "output/formats/json_trends.h"

json_t *json_trends(const struct profile *profile)
{
    (void)profile;
    return json_array();
}
