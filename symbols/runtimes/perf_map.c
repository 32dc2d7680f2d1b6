#include "symbols/runtimes/perf_map.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"

/* Of a longer file the end is read, which has the newest code. */
#define MAX_BYTES (UINT64_C(64) << 20)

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

static void read_lines(struct perf_map *map, int fd)
{
    uint64_t wanted = min_u64(map->file_size, MAX_BYTES);
    map->text = xzalloc(wanted + 1, 1);
    ssize_t size = pread(fd, map->text, wanted, (off_t)(map->file_size - wanted));
    char *end = map->text + (size > 0 ? size : 0);
    bool whole = wanted == map->file_size;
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
    struct stat status;
    int fd = files_open_regular(jit->origin->root, jit->path);
    if (fd < 0)
        return;
    if (fstat(fd, &status) == 0 && (uint64_t)status.st_size != map->file_size) {
        perf_map_release(map);
        map->file_size = (uint64_t)status.st_size;
        read_lines(map, fd);
    }
    close(fd);
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
    uint64_t value;
    return range_index_find(&map->index, address, &value) ? map->text + (MAX_BYTES - value) : NULL;
}

void perf_map_release(struct perf_map *map)
{
    free(map->text);
    range_index_release(&map->index);
    *map = (struct perf_map){0};
}
