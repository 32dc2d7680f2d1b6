#include "output/site_trend.h"

const char *trend_mark_name(enum trend_mark mark)
{
    static const char *const NAMES[] = {
        [TREND_UNKNOWN] = "unknown",
        [TREND_GROWING] = "growing",
        [TREND_LEVEL] = "level",
        [TREND_TURNOVER] = "turnover",
    };
    return NAMES[mark];
}
