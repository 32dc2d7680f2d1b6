#include "session/monitor.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "session/dump_threshold.h"

#define LONGEST_TICK (100 * MILLISECOND)
#define SHORTEST_TICK (2 * MILLISECOND)
#define SHORTEST_TICK_AFTER_DUMP (20 * MILLISECOND)
#define PROGRESS_TICK (250 * MILLISECOND)
#define LIMIT_TICK SECOND
#define DEFAULT_PERCENT 90

/* About as fast as a process can touch new pages. */
#define BYTES_PER_NANOSECOND 2

struct monitor {
    const struct options *options;
    struct process_table *processes;
    const struct gauge *live;
    struct cgroup *watched; /* the target's, or NULL */
    bool has_threshold;     /* it was set for `watched`, as its limit was then */
    uint64_t watched_limit;
    struct dump_threshold threshold; /* `first` is 0 if there is nothing to watch */
    bool said_no_limit;
    bool shows_progress;
    uint64_t due, point_due, progress_due, limit_due;
};

struct monitor *monitor_create(const struct options *options, struct process_table *processes)
{
    /* With a command there is no progress line, since the command writes to the terminal too. */
    bool progress = log_can_show_progress() && !options->command;
    struct monitor monitor = {options, processes, process_table_live(processes),
                              .shows_progress = progress};
    return xcopy(&monitor, sizeof monitor);
}

void monitor_destroy(struct monitor *monitor)
{
    free(monitor);
}

uint64_t monitor_due(const struct monitor *monitor)
{
    return monitor->due;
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

/* The limit that --dump-above is a share of, or 0. */
static uint64_t limit_to_watch(const struct monitor *monitor)
{
    return monitor->watched && !monitor->options->dump_above.bytes ? cgroup_limit(monitor->watched)
                                                                   : 0;
}

static void say_no_limit(const struct monitor *monitor, uint64_t threshold)
{
    bool visible = cgroup_is_visible(monitor->watched);
    const char *cause =
        visible ? "the target's cgroup shows no memory limit to watch"
                : "the target's memory cgroup is not mounted, so there is no limit to watch";
    if (threshold)
        log_warning("%s; --dump-above waits for an RSS of %s, that share of the machine's memory",
                    cause, units_size((double)threshold).text);
    else /* someone who watches the progress line sees the memory grow */
        log_line(visible && monitor->shows_progress ? LOG_VERBOSE : LOG_NORMAL,
                 "cmemprof-attach: %s; for an early dump, give --dump-above SIZE", cause);
}

static void set_threshold(struct monitor *monitor, uint64_t used)
{
    struct threshold given = monitor->options->dump_above;
    uint64_t limit = monitor->watched_limit;
    if (!limit && given.percent > 0)
        limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    uint64_t share =
        (uint64_t)((double)limit * (given.percent > 0 ? given.percent : DEFAULT_PERCENT) / 100);
    monitor->threshold = dump_threshold_create(given.bytes ? given.bytes : share, limit, used);
    monitor->has_threshold = true;

    bool lacks_limit = monitor->watched && !given.bytes && !monitor->watched_limit;
    if (lacks_limit && !monitor->said_no_limit)
        say_no_limit(monitor, share);
    else if (monitor->watched_limit && monitor->said_no_limit)
        log_info("the target's cgroup now has a memory limit to watch: %s",
                 units_size((double)limit).text);
    monitor->said_no_limit = lacks_limit;
}

/* Looks again before memory can have reached the threshold. A process may stay just under it for
 * days, so once there is a dump, that is done less often. */
static void schedule_check(struct monitor *monitor, uint64_t time, uint64_t used)
{
    const struct dump_threshold *threshold = &monitor->threshold;
    uint64_t soonest = (threshold->next - min_u64(used, threshold->next)) / BYTES_PER_NANOSECOND;
    uint64_t shortest = threshold->highest ? SHORTEST_TICK_AFTER_DUMP : SHORTEST_TICK;
    monitor->due = time + min_u64(max_u64(soonest, shortest), LONGEST_TICK);
}

static bool has_stacks_to_dump(const struct monitor *monitor)
{
    const struct tracer *tracer = process_table_tracer(monitor->processes);
    bool has_stacks = monitor->live->samples;
    for (size_t i = 0; !has_stacks && i < tracer_tracee_count(tracer); i++) {
        const struct process *process =
            process_table_binding(monitor->processes, tracer_tracee_at(tracer, i)).process;
        has_stacks = process && !mapping_table_is_empty(process->mappings);
    }
    return has_stacks;
}

static char *check_threshold(struct monitor *monitor, uint64_t time, struct rss rss)
{
    uint64_t limit = limit_to_watch(monitor);
    uint64_t used = limit ? cgroup_usage(monitor->watched) : rss.all;
    if (!monitor->has_threshold || limit != monitor->watched_limit) {
        monitor->watched_limit = limit;
        set_threshold(monitor, used);
    }
    if (!monitor->threshold.first)
        return NULL;
    bool dumps =
        has_stacks_to_dump(monitor) && dump_threshold_check(&monitor->threshold, used, time);
    schedule_check(monitor, time, used);
    if (!dumps)
        return NULL;
    if (!limit)
        return xformat("its RSS has reached %s", units_size((double)used).text);
    return xformat("its cgroup has used %s of %s", units_size((double)used).text,
                   units_size((double)limit).text);
}

char *monitor_tick(struct monitor *monitor, uint64_t time)
{
    struct cgroup *cgroup = process_table_target(monitor->processes)->cgroup;
    if (cgroup != monitor->watched) {
        monitor->watched = cgroup;
        monitor->has_threshold = false;
        monitor->due = 0;
    }
    if (time < monitor->due)
        return NULL;
    monitor->due = time + LONGEST_TICK;
    struct rss rss = process_table_rss(monitor->processes);
    if (time >= monitor->point_due) {
        monitor->point_due = time + LONGEST_TICK;
        process_table_add_point(monitor->processes, NULL);
    }
    if (time >= monitor->progress_due) {
        monitor->progress_due = time + PROGRESS_TICK;
        process_table_count_oom_kills(monitor->processes);
        if (monitor->shows_progress)
            show_progress(monitor, time, rss);
    }
    if (cgroup && time >= monitor->limit_due) {
        monitor->limit_due = time + LIMIT_TICK;
        cgroup_read_limit(cgroup);
    }
    return check_threshold(monitor, time, rss);
}

void monitor_finish(const struct monitor *monitor)
{
    if (monitor->shows_progress)
        log_progress("%s", "");
}
