#include "session/monitor.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "procfs/memory_usage.h"

#define LONGEST_TICK (100 * MILLISECOND)
#define SHORTEST_TICK (2 * MILLISECOND)
#define PROGRESS_TICK (250 * MILLISECOND)
#define MOST_MOMENTS 1000
#define DEFAULT_PERCENT 90

/* About as fast as a process can touch new pages. */
#define BYTES_PER_NANOSECOND 2

struct monitor monitor_create(const struct options *options, const struct gauge *live)
{
    /* A command writes to the terminal itself. */
    const char *terminal = getenv("TERM");
    bool progress =
        isatty(STDERR_FILENO) && !options->command && !(terminal && strcmp(terminal, "dumb") == 0);
    return (struct monitor){options, live, .step = LONGEST_TICK, .shows_progress = progress};
}

void monitor_release(struct monitor *monitor)
{
    VEC_EACH (cgroup, &monitor->cgroups)
        cgroup_destroy(*cgroup);
    VEC_FREE(&monitor->cgroups);
    VEC_FREE(&monitor->timeline);
}

struct cgroup *monitor_find_cgroup(struct monitor *monitor, pid_t tid, bool is_target)
{
    char *membership = procfs_read(NULL, "/proc/%d/cgroup", tid);
    struct cgroup *found = NULL;
    VEC_EACH (known, &monitor->cgroups) {
        if (membership && cgroup_matches(*known, membership))
            found = *known;
    }
    if (!found && membership && (found = cgroup_open("/proc", membership)))
        VEC_PUSH(&monitor->cgroups, found);
    free(membership);
    if (is_target && found != monitor->watched) {
        monitor->watched = found;
        monitor->threshold = monitor->due = 0;
    }
    return found;
}

static struct resident resident_in_all(const struct tracer *tracer)
{
    struct resident sum = {0};
    VEC_EACH (tracee, &tracer->tracees) {
        struct resident own = footprint_resident(tracee_live_tid(*tracee));
        sum.all += own.all;
        sum.anonymous += own.anonymous;
    }
    return sum;
}

/* A long run keeps every second moment. */
static void add_moment(struct monitor *monitor, uint64_t time, struct resident resident)
{
    if (monitor->timeline.count == MOST_MOMENTS) {
        monitor->timeline.count /= 2;
        for (size_t i = 0; i < monitor->timeline.count; i++)
            monitor->timeline.items[i] = monitor->timeline.items[2 * i];
        monitor->step *= 2;
    }
    VEC_PUSH(&monitor->timeline, {time, (uint64_t)monitor->live->now.value, resident.anonymous});
}

static void show_progress(const struct monitor *monitor, uint64_t time, struct resident resident)
{
    uint64_t duration = monitor->options->duration;
    uint64_t shown = duration == NEVER ? time : duration - min_u64(time, duration) + SECOND - 1;
    log_progress("%s %s, %" PRIu64 " samples, %s live, RSS %s",
                 units_duration(shown / SECOND * SECOND).text,
                 duration == NEVER ? "so far" : "left", monitor->live->samples,
                 units_size(monitor->live->now.value).text, units_size((double)resident.all).text);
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
    /* There is nothing to show yet for a process that starts out above it. */
    return used < threshold ? threshold : used / 2 + max_u64(limit, used) / 2;
}

static char *check_threshold(struct monitor *monitor, uint64_t time, struct resident resident)
{
    if (monitor->threshold == NEVER)
        return NULL;
    uint64_t used = watches_cgroup(monitor) ? cgroup_usage(monitor->watched) : resident.all;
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

char *monitor_tick(struct monitor *monitor, const struct tracer *tracer, uint64_t time)
{
    if (time < monitor->due)
        return NULL;
    monitor->due = time + LONGEST_TICK;
    struct resident resident = resident_in_all(tracer);
    size_t count = monitor->timeline.count;
    if (count == 0 || time >= monitor->timeline.items[count - 1].time + monitor->step)
        add_moment(monitor, time, resident);
    if (time >= monitor->progress_due) {
        monitor->progress_due = time + PROGRESS_TICK;
        VEC_EACH (cgroup, &monitor->cgroups)
            cgroup_count_oom_kills(*cgroup);
        if (monitor->shows_progress)
            show_progress(monitor, time, resident);
    }
    return check_threshold(monitor, time, resident);
}

void monitor_finish(struct monitor *monitor, const struct tracer *tracer, uint64_t time)
{
    struct resident resident = resident_in_all(tracer);
    if (resident.all)
        add_moment(monitor, time, resident);
    if (monitor->shows_progress)
        log_progress("%s", "");
}
