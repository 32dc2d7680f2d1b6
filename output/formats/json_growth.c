#include "output/formats/json_growth.h"

json_t *json_growth(const struct growth_causes *causes)
{
    if (!causes->known)
        return json_null();
    json_t *growth = json_pack("{s:I}", "rss", (json_int_t)causes->total);
    for (enum growth_cause cause = 0; cause < CAUSE_COUNT; cause++)
        json_object_set_new(growth, growth_cause_name(cause), json_integer(causes->parts[cause]));
    json_object_set_new(growth, "walked", json_boolean(causes->was_walked));
    return growth;
}
