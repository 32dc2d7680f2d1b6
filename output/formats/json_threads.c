#include "output/formats/json_threads.h"

#include "output/threads.h"

json_t *json_threads(const struct profile *profile)
{
    size_t allocated = profile_allocated_type(profile);
    thread_total_list totals =
        profile_thread_totals(profile, allocated == NO_TYPE ? profile->default_type : allocated);
    json_t *all = json_array();
    VEC_EACH (total, &totals) {
        json_t *values = json_object();
        for (size_t type = 0; type < profile->types.count; type++)
            json_object_set_new(values, profile_type(profile, type)->name,
                                json_integer(total->values[type]));
        const char *name = total->label ? profile_string(profile, total->label) : NULL;
        json_array_append_new(all, json_pack("{s:s?, s:o}", "name", name, "values", values));
    }
    VEC_FREE(&totals);
    return all;
}
