#include "report/trends.h"

#include "base/clock.h"
#include "output/site_ranking.h"
#include "report/course.h"
#include "report/turnover.h"

/* How many of the largest sites get a trend. */
#define MAX_TRENDS 32

/* A site is turnover if at least this part of its bytes replaced older ones, and at most the other
 * part is growth. */
#define TURNOVER_LEAST_REPLACED 0.75
#define TURNOVER_MOST_GROWTH 0.1

/* One site's series while it is summed. It spans the lives of the processes that have the site. */
struct history {
    struct site_trend *trend;
    uint64_t start, end;
    bool has_gaps;
    struct grid grid;
    struct course_point points[SERIES_POINTS + 2]; /* the start, the grid's, and the end */
    double gone[SERIES_POINTS + 2]; /* the part of each whose process had already ended */
};

/* The reading of one process's snapshot. */
struct reading {
    struct map history_by_row; /* struct history * */
    uint64_t end;
    bool has_ended;
    struct turnover *turnover; /* NULL if no block is older than the run */
};

/* Merged groups come last, and are not among the recorded processes. */
static bool is_merged(const struct profile *profile, size_t process)
{
    return profile->processes.items[process].info.merged_count;
}

/* When the blocks of merged processes appeared is not kept. A series without them would seem to
 * rise, since the latest processes are the ones that are still apart. */
static void add_merged(struct history *history, const struct profile *profile,
                       const struct profile_sample *sample)
{
    double live = (double)sample->values[profile_find_type(profile, INUSE_SPACE)].value;
    history->trend->live += live;
    history->trend->growth += live;
    history->has_gaps |= live > 0;
}

static void start_history(struct history *history, const struct profile *profile,
                          const struct site *site, const struct recorded_process *processes)
{
    history->start = NEVER;
    VEC_EACH (index, &site->samples) {
        const struct profile_sample *sample = &profile->samples.items[*index];
        if (is_merged(profile, sample->process)) {
            add_merged(history, profile, sample);
            continue;
        }
        const struct snapshot *snapshot = processes[sample->process].snapshot;
        if (!snapshot->first_poll)
            continue;
        history->has_gaps |= snapshot->has_gaps;
        history->start = min_u64(history->start, snapshot->first_poll);
        history->end = max_u64(history->end, snapshot->last_poll);
    }
    history->has_gaps |= history->start == NEVER;
    history->start = min_u64(history->start, history->end);
    history->grid = grid_between(history->start, history->end);
    for (size_t i = 0; i < history->grid.count; i++)
        history->points[i + 1].time = grid_time(history->grid, i) - history->start;
    history->points[history->grid.count + 1].time = history->end - history->start;
}

static struct history *history_of(const struct reading *reading, uint64_t row)
{
    struct history **history = map_find(&reading->history_by_row, row);
    return history ? *history : NULL;
}

/* For the trend's mark, a process that ended within the last step of the series counts as having
 * lasted to its end. The blocks of one that ended earlier leave the series with it. */
static void add_live(void *context, const struct live_block *block)
{
    const struct reading *reading = context;
    struct history *history = history_of(reading, block->row);
    if (reading->turnover)
        turnover_add(reading->turnover, block, history ? history->trend : NULL);
    if (!history)
        return;
    history->trend->live += block->space.value;
    if (!reading->turnover)
        history->trend->growth += block->space.value;
    struct grid grid = history->grid;
    bool lasts = (history->end - reading->end) >> grid.shift == 0;
    size_t end = lasts ? grid.count + 1 : grid_points_until(grid, reading->end);
    for (size_t i = grid_points_until(grid, block->appeared); i < end; i++) {
        struct course_point *point = &history->points[i + 1];
        estimate_add(lasts ? &point->kept : &point->freed, block->space);
        if (reading->has_ended && history->start + point->time > reading->end)
            history->gone[i + 1] += block->space.value;
    }
}

static void add_freed(void *context, const struct row_series *series)
{
    struct history *history = history_of(context, series->row);
    for (size_t i = 0; history && i < history->grid.count; i++)
        estimate_add(&history->points[i + 1].freed,
                     row_series_at(series, grid_time(history->grid, i)));
}

/* Reads each process that has a site with a trend. `history_by_sample` may hold NULLs. */
static void read_processes(const struct profile *profile, const struct recorded_process *processes,
                           struct history *const *history_by_sample)
{
    size_t in_use = profile_find_type(profile, INUSE_SPACE);
    size_t resident = profile_find_type(profile, RESIDENT_SPACE);
    for (size_t i = 0; i < profile->samples.count;) {
        uint32_t index = profile->samples.items[i].process;
        if (is_merged(profile, index))
            break;
        const struct recorded_process *process = &processes[index];
        struct reading reading = {MAP_OF(struct history *), .end = process->snapshot->last_poll,
                                  .has_ended = process->info.ending.known};
        double untouched = 0;
        for (; i < profile->samples.count && profile->samples.items[i].process == index; i++) {
            const struct profile_sample *sample = &profile->samples.items[i];
            if (sample->row && history_by_sample[i])
                *(struct history **)map_insert(&reading.history_by_row, sample->row) =
                    history_by_sample[i];
            if (sample->row && resident != NO_TYPE)
                untouched +=
                    (double)(sample->values[in_use].value - sample->values[resident].value);
        }
        if (!reading.history_by_row.count)
            continue;
        if (!profile->run.launched)
            reading.turnover = turnover_create(&process->info, untouched);
        snapshot_visit_history(process->snapshot,
                               (struct history_visitor){add_live, add_freed, &reading});
        if (reading.turnover)
            turnover_finish(reading.turnover);
        map_clear(&reading.history_by_row);
    }
}

/* A series that rises is growth only if its blocks are known not to be mere turnover. Of a site
 * that is partly that, the rate is that of the rest. */
static void mark(struct history *history)
{
    struct site_trend *trend = history->trend;
    if (trend->live <= 0)
        return;
    struct course course = history->has_gaps
                               ? (struct course){.mark = TREND_UNKNOWN}
                               : course_judge(history->points, history->grid.count + 2);
    if (trend->replaced >= TURNOVER_LEAST_REPLACED * trend->live &&
        trend->growth <= TURNOVER_MOST_GROWTH * trend->live) {
        trend->mark = TREND_TURNOVER;
    } else if (course.mark != TREND_GROWING) {
        trend->mark = course.mark;
    } else if (trend->growth > trend->doubtful) {
        double seconds = (double)(history->end - history->start) / SECOND;
        trend->mark = TREND_GROWING;
        trend->rate = trend->growth < (1 - TURNOVER_MOST_GROWTH) * trend->live
                          ? fmin(course.rate, trend->growth / seconds)
                          : course.rate;
    }
}

static void copy_series(const struct history *history, uint64_t origin)
{
    for (size_t i = 0; !history->has_gaps && i < history->grid.count + 2; i++)
        VEC_PUSH(&history->trend->series,
                 {history->start - origin + history->points[i].time,
                  fmax(course_bytes(&history->points[i]) - history->gone[i], 0)});
}

static uint64_t first_poll_of(const struct profile *profile,
                              const struct recorded_process *processes)
{
    uint64_t first = NEVER;
    for (size_t i = 0; i < profile->processes.count && !is_merged(profile, i); i++) {
        if (processes[i].snapshot->first_poll)
            first = min_u64(first, processes[i].snapshot->first_poll);
    }
    return first;
}

static void order_trends(struct profile *profile, site_list *sites)
{
    sites_sort_by_growth(profile, sites, profile_find_type(profile, INUSE_SPACE));
    typeof(profile->trends) ordered = {0};
    VEC_EACH (site, sites) {
        const struct site_trend *trend = site_trend_of(profile, site);
        if (trend)
            VEC_PUSH(&ordered, *trend);
    }
    VEC_FREE(&profile->trends);
    profile->trends = ordered;
}

void trends_find(struct profile *profile, const struct recorded_process *processes)
{
    if (!profile->run.has_frees || !profile->run.has_sizes)
        return;
    site_list sites =
        sites_collect_blocks(profile, profile_find_type(profile, INUSE_SPACE), ALL_PROCESSES);
    struct site_trend *trends = xzalloc(MAX_TRENDS, sizeof *trends);
    struct history *histories = xzalloc(MAX_TRENDS, sizeof *histories);
    struct history **by_sample = xzalloc(profile->samples.count, sizeof(struct history *));
    size_t count = 0;
    for (size_t i = 0; i < sites.count && count < MAX_TRENDS; i++) {
        const struct site *site = &sites.items[i];
        if (site_trend_key(profile, site) == UINT32_MAX)
            continue;
        trends[count] = (struct site_trend){profile_add_string(profile, site->text),
                                            .sample = site_trend_key(profile, site)};
        trends[count].resident_share =
            site_is_untouched(profile, site)
                ? site_total(profile, site, RESIDENT_SPACE) / site_total(profile, site, INUSE_SPACE)
                : 1;
        histories[count].trend = &trends[count];
        start_history(&histories[count], profile, site, processes);
        VEC_EACH (index, &site->samples)
            by_sample[*index] = &histories[count];
        count++;
    }
    read_processes(profile, processes, by_sample);
    uint64_t origin = first_poll_of(profile, processes);
    for (size_t i = 0; i < count; i++) {
        mark(&histories[i]);
        copy_series(&histories[i], origin);
        VEC_PUSH(&profile->trends, trends[i]);
    }
    order_trends(profile, &sites);
    free(by_sample);
    free(histories);
    free(trends);
    sites_release(&sites);
}
