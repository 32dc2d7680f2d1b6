#include "heap/series.h"

/* The finest step is 134 ms, which is just above the time between two polls of an idle process. */
#define FINEST_SHIFT 27

struct grid grid_between(uint64_t start, uint64_t end)
{
    unsigned shift = FINEST_SHIFT;
    while ((end >> shift) - (start >> shift) > SERIES_POINTS)
        shift++;
    return (struct grid){shift, (start >> shift) + 1, (end >> shift) - (start >> shift)};
}

size_t grid_points_until(struct grid grid, uint64_t time)
{
    uint64_t next = (time >> grid.shift) + 1;
    return next > grid.first ? min_u64(next - grid.first, grid.count) : 0;
}

struct estimate row_series_at(const struct row_series *series, uint64_t time)
{
    uint64_t point = (time >> series->grid.shift) - series->grid.first;
    if (point >= series->grid.count)
        return (struct estimate){0};
    return (struct estimate){series->points[point].bytes,
                             .variance = series->points[point].variance};
}

void series_init(struct series *series)
{
    *series = (struct series){PAGES_OF(struct row_series), .slot_by_row = MAP_OF(uint32_t)};
}

void series_release(struct series *series)
{
    pages_clear(&series->rows);
    map_clear(&series->slot_by_row);
}

void series_advance(struct series *series, uint64_t now)
{
    series->start = series->start ? series->start : now;
    series->present = now;
}

/* A row that has taken over the index of a dropped one takes over its slot too. */
static struct row_series *find_row(struct series *series, uint32_t index, uint64_t id)
{
    uint32_t *slot = map_insert(&series->slot_by_row, (uint64_t)index + 1);
    if (!*slot)
        *slot = (uint32_t)pages_append(&series->rows) + 1;
    struct row_series *row = pages_write(&series->rows, *slot - 1);
    if (row->row != id)
        *row = (struct row_series){.row = id};
    return row;
}

static void move_to_grid(struct row_series *row, struct grid grid)
{
    if (row->grid.shift != grid.shift) {
        struct row_series before = *row;
        for (size_t point = 0; point < SERIES_POINTS; point++) {
            struct estimate kept = row_series_at(&before, grid_time(grid, point));
            row->points[point].bytes = (float)kept.value;
            row->points[point].variance = (float)kept.variance;
        }
    }
    row->grid = grid;
}

void series_add_freed(struct series *series, uint32_t row_index, uint64_t row_id, uint64_t appeared,
                      struct estimate space)
{
    if (appeared >> FINEST_SHIFT == series->present >> FINEST_SHIFT)
        return;
    struct grid grid = grid_between(series->start, series->present);
    size_t first = grid_points_until(grid, appeared);
    if (first == grid.count)
        return;
    if (series->is_full && !map_find(&series->slot_by_row, (uint64_t)row_index + 1)) {
        series->has_gaps = true;
        return;
    }
    struct row_series *row = find_row(series, row_index, row_id);
    move_to_grid(row, grid);
    for (size_t point = first; point < grid.count; point++) {
        row->points[point].bytes += (float)space.value;
        row->points[point].variance += (float)space.variance;
    }
}
