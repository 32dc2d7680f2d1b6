#include "symbols/runtimes/perf_map.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"

/* Of a longer file the end is read, which has the newest code. */
#define MAX_BYTES (UINT64_C(64) << 20)

/* Both the process's start and the file's time are coarse. */
#define CLOCK_TOLERANCE (2 * SECOND)

/* The lowest value wins among equal ranges, so a value counts back from the end. */
static void index_line(struct perf_map *map, const char *line)
{
    const char *after_size = line;
    uint64_t start, size;
    if (number_take(&after_size, 16, &start) && number_take(&after_size, 16, &size) &&
        after_size[0] == ' ' && after_size[1] && start + size > start)
        range_index_add(&map->index, (struct range){start, start + size},
                        MAX_BYTES - (uint64_t)(after_size + 1 - map->text));
}

void perf_map_open(struct perf_map *map, const struct module *jit)
{
    int fd = origin_open_file(jit->origin, jit->path);
    if (fd < 0)
        return;
    struct file_stamp stamp = file_stamp_take(fd);
    if (stamp.modified + CLOCK_TOLERANCE < jit->started)
        close(fd);
    else
        *map = (struct perf_map){stamp, .is_open = true, fd};
}

void perf_map_read(struct perf_map *map)
{
    if (!map->is_open)
        return;
    uint64_t wanted = min_u64(map->stamp.size, MAX_BYTES);
    map->text = xzalloc(wanted + 1, 1);
    ssize_t size = pread(map->fd, map->text, wanted, (off_t)(map->stamp.size - wanted));
    map->size = size > 0 ? (size_t)size : 0;
    close(map->fd);
    map->is_open = false;
}

void perf_map_index(struct perf_map *map)
{
    if (map->is_open && file_stamp_holds(&map->stamp, map->fd))
        perf_map_read(map);
    if (!map->text)
        return;
    char *end = map->text + map->size;
    bool whole = map->stamp.size <= MAX_BYTES;
    for (char *line = map->text, *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1) {
        *newline = '\0';
        if (whole)
            index_line(map, line);
        whole = true;
    }
    range_index_seal(&map->index);
}

void perf_map_update(struct perf_map *map, const struct module *jit)
{
    struct perf_map now = {0};
    perf_map_open(&now, jit);
    if (!now.is_open || file_stamp_holds(&map->stamp, now.fd)) {
        perf_map_release(&now);
        return;
    }
    perf_map_release(map);
    *map = now;
    perf_map_read(map);
    perf_map_index(map);
}

bool perf_map_describe(const struct perf_map *map, uint64_t address, struct source_line *line)
{
    uint64_t value;
    if (!range_index_find(&map->index, address, &value))
        return false;
    const char *name = map->text + (MAX_BYTES - value);
    *line = (struct source_line){name, name, "", 0, 0};
    return true;
}

void perf_map_release(struct perf_map *map)
{
    if (map->is_open)
        close(map->fd);
    free(map->text);
    range_index_release(&map->index);
    *map = (struct perf_map){0};
}
