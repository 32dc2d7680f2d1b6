#include "output/formats/json_trends.h"

#include "base/clock.h"

static json_t *bytes_of(double bytes)
{
    return json_integer(bytes < 0x1p63 ? llround(bytes) : INT64_MAX);
}

static json_t *series_of(const struct site_trend *trend)
{
    json_t *series = json_array();
    VEC_EACH (point, &trend->series) {
        double seconds = round((double)point->time / MILLISECOND) / 1000;
        json_array_append_new(series, json_pack("[f, o]", seconds, bytes_of(point->bytes)));
    }
    return series;
}

json_t *json_trends(const struct profile *profile)
{
    json_t *all = json_array();
    VEC_EACH (trend, &profile->trends) {
        json_t *rate = trend->mark == TREND_GROWING ? json_real(trend->rate) : json_null();
        json_array_append_new(
            all,
            json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "site",
                      profile_string(profile, trend->site), "mark", trend_mark_name(trend->mark),
                      "bytes_per_second", rate, "live_bytes", bytes_of(trend->live), "growth_bytes",
                      bytes_of(trend->growth), "replaced_bytes", bytes_of(trend->replaced),
                      "carried_bytes", bytes_of(trend->carried), "doubtful_bytes",
                      bytes_of(trend->doubtful), "series", series_of(trend)));
    }
    return all;
}
