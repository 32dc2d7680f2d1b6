#include "output/summary/waiting.h"

#define NOTABLE_PERMILLE 20

char *waiting_describe(const struct run_info *run)
{
    struct waiting waiting = run->waiting;
    if (waiting.permille <= NOTABLE_PERMILLE)
        return NULL;
    uint64_t in_stops = minus_u64(waiting.permille, waiting.loader_permille);
    const char *cause = waiting.loader_permille > in_stops      ? "the loading of libraries"
                        : strcmp(run->breakpoints, "trap") == 0 ? "traps"
                                                                : "signals, threads and forks";
    bool is_avoidable =
        waiting.allows_hands_off && in_stops > min_u64(NOTABLE_PERMILLE, waiting.loader_permille);
    return xformat("Our stops kept a thread waiting for about %.*f%% of the time, mostly at %s.%s",
                   waiting.permille < 100, waiting.permille / 10.0, cause,
                   is_avoidable ? " With --hands-off, which follows no children, signals, threads "
                                  "and forks cause no stop."
                                : "");
}
