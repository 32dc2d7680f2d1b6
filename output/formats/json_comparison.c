#include "output/formats/json_comparison.h"

#include "output/describe_comparison.h"
#include "output/formats/json_amount.h"

static json_t *sites_of(const struct profile *profile, const site_changes *sites)
{
    json_t *all = json_array();
    VEC_EACH (site, sites)
        json_array_append_new(
            all, json_pack("{s:s, s:s, s:s?, s:s, s:o, s:o, s:o, s:b}", "program",
                           profile_string(profile, site->program), "function",
                           profile_string(profile, site->function), "file",
                           site->file ? profile_string(profile, site->file) : NULL, "site",
                           profile_string(profile, site->text), "before", json_whole(site->before),
                           "after", json_whole(site->after), "change", json_amount(site->change),
                           "proven", change_is_proven(site->change)));
    return all;
}

json_t *json_comparison(const struct profile *profile)
{
    const struct comparison *comparison = profile->comparison;
    if (!comparison)
        return json_null();
    json_t *types = json_object(), *warnings = json_array();
    for (size_t type = 0; type < profile->types.count; type++) {
        const struct type_change *change = profile_change(profile, type);
        if (change)
            json_object_set_new(
                types, profile_type(profile, type)->name,
                json_pack("{s:o, s:o, s:o, s:o, s:o}", "before", json_amount(change->before),
                          "after", json_amount(change->after), "change",
                          json_amount(change->change), "grown", sites_of(profile, &change->grown),
                          "shrunk", sites_of(profile, &change->shrunk)));
    }
    VEC_EACH (warning, &comparison->warnings)
        json_array_append_new(warnings, json_string(*warning));
    return json_pack("{s:s, s:o, s:o}", "baseline", profile_string(profile, comparison->path),
                     "warnings", warnings, "types", types);
}

json_t *json_growth_terms(const struct profile_verdict *verdict)
{
    if (!verdict->growth.is_set)
        return json_null();
    return json_pack("{s:o, s:o}", "baseline", json_whole(verdict->growth.before), "percent",
                     verdict->growth.is_percentage ? json_real(verdict->growth.percent)
                                                   : json_null());
}
