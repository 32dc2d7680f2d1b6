#include "session/monitor.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

#define LONGEST_TICK (100 * MILLISECOND)
#define SHORTEST_TICK (2 * MILLISECOND)
#define PROGRESS_TICK (250 * MILLISECOND)
#define MAX_POINTS 1000
#define DEFAULT_PERCENT 90

/* About as fast as a process can touch new pages. */
#define BYTES_PER_NANOSECOND 2

struct monitor {
    const struct options *options;
    const struct process_table *processes;
    const struct gauge *live;
    const struct cgroup *watched; /* the target's, or NULL */
    uint64_t threshold;           /* 0 until it is known, and NEVER once it has been passed */
    timeline_points timeline;
    uint64_t step; /* between two points of the timeline */
    bool shows_progress;
    uint64_t due, progress_due;
};

struct monitor *monitor_create(const struct options *options, const struct process_table *processes)
{
    /* With a command there is no progress line, since the command writes to the terminal too. */
    const char *terminal = getenv("TERM");
    bool progress =
        isatty(STDERR_FILENO) && !options->command && !(terminal && strcmp(terminal, "dumb") == 0);
    struct monitor monitor = {options, processes, process_table_live(processes),
                              .step = LONGEST_TICK, .shows_progress = progress};
    return xcopy(&monitor, sizeof monitor);
}

void monitor_destroy(struct monitor *monitor)
{
    VEC_FREE(&monitor->timeline);
    free(monitor);
}

uint64_t monitor_due(const struct monitor *monitor)
{
    return monitor->due;
}

const timeline_points *monitor_timeline(const struct monitor *monitor)
{
    return &monitor->timeline;
}

/* When the timeline is full, every second point is dropped, and the step is doubled. */
static void add_point(struct monitor *monitor, uint64_t time, struct rss rss)
{
    if (monitor->timeline.count == MAX_POINTS) {
        monitor->timeline.count /= 2;
        for (size_t i = 0; i < monitor->timeline.count; i++)
            monitor->timeline.items[i] = monitor->timeline.items[2 * i];
        monitor->step *= 2;
    }
    VEC_PUSH(&monitor->timeline, {time, (uint64_t)monitor->live->now.value, rss.anonymous});
}

static void show_progress(const struct monitor *monitor, uint64_t time, struct rss rss)
{
    uint64_t duration = monitor->options->duration;
    uint64_t shown = duration == NEVER ? time : duration - min_u64(time, duration) + SECOND - 1;
    log_progress("%s %s, %" PRIu64 " samples, %s live, RSS %s",
                 units_duration(shown / SECOND * SECOND).text,
                 duration == NEVER ? "so far" : "left", monitor->live->samples,
                 units_size(monitor->live->now.value).text, units_size((double)rss.all).text);
}

static bool watches_cgroup(const struct monitor *monitor)
{
    return !monitor->options->dump_above.bytes && monitor->watched &&
           cgroup_limit(monitor->watched);
}

static uint64_t choose_threshold(const struct monitor *monitor, uint64_t used)
{
    struct threshold given = monitor->options->dump_above;
    if (given.bytes)
        return given.bytes;
    if (!watches_cgroup(monitor) && given.percent == 0)
        return NEVER;
    uint64_t limit = watches_cgroup(monitor)
                         ? cgroup_limit(monitor->watched)
                         : (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    uint64_t threshold =
        (uint64_t)((double)limit * (given.percent > 0 ? given.percent : DEFAULT_PERCENT) / 100);
    /* A process that starts above the threshold has no samples to show yet, so its threshold moves
     * halfway to the limit. */
    return used < threshold ? threshold : used / 2 + max_u64(limit, used) / 2;
}

static char *check_threshold(struct monitor *monitor, uint64_t time, struct rss rss)
{
    if (monitor->threshold == NEVER)
        return NULL;
    uint64_t used = watches_cgroup(monitor) ? cgroup_usage(monitor->watched) : rss.all;
    if (!monitor->threshold)
        monitor->threshold = choose_threshold(monitor, used);
    if (used <= monitor->threshold || monitor->live->samples == 0) {
        uint64_t soonest =
            (monitor->threshold - min_u64(used, monitor->threshold)) / BYTES_PER_NANOSECOND;
        monitor->due = time + min_u64(max_u64(soonest, SHORTEST_TICK), LONGEST_TICK);
        return NULL;
    }
    monitor->threshold = NEVER;
    if (!watches_cgroup(monitor))
        return xformat("its RSS has reached %s", units_size((double)used).text);
    return xformat("its cgroup has used %s of %s", units_size((double)used).text,
                   units_size((double)cgroup_limit(monitor->watched)).text);
}

char *monitor_tick(struct monitor *monitor, uint64_t time)
{
    const struct cgroup *cgroup = process_table_target(monitor->processes)->cgroup;
    if (cgroup != monitor->watched) {
        monitor->watched = cgroup;
        monitor->threshold = monitor->due = 0;
    }
    if (time < monitor->due)
        return NULL;
    monitor->due = time + LONGEST_TICK;
    struct rss rss = process_table_rss(monitor->processes);
    size_t count = monitor->timeline.count;
    if (count == 0 || time >= monitor->timeline.items[count - 1].time + monitor->step)
        add_point(monitor, time, rss);
    if (time >= monitor->progress_due) {
        monitor->progress_due = time + PROGRESS_TICK;
        process_table_count_oom_kills(monitor->processes);
        if (monitor->shows_progress)
            show_progress(monitor, time, rss);
    }
    return check_threshold(monitor, time, rss);
}

void monitor_finish(struct monitor *monitor, uint64_t time)
{
    struct rss rss = process_table_rss(monitor->processes);
    if (rss.all)
        add_point(monitor, time, rss);
    if (monitor->shows_progress)
        log_progress("%s", "");
}
