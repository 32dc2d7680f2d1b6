/* The names that a JIT compiler gives its code in /tmp/perf-PID.map: lines of "START SIZE NAME". */
#pragma once

#include "base/range_index.h"
#include "symbols/elf/file_stamp.h"
#include "symbols/module.h"
#include "symbols/source_line.h"

/* All zeros is an empty one. */
struct perf_map {
    struct file_stamp stamp;
    bool is_open;
    int fd;
    char *text;
    size_t size;
    struct range_index index;
};

/* Reads the file, unless it is absent or as it was. Earlier names then go. */
void perf_map_update(struct perf_map *map, const struct module *jit);

/* The steps of a first update, for a caller that leaves the later ones to another thread. A file
 * that is older than the process is not opened: an earlier process with that pid left it. Reading
 * closes the file. Indexing reads it first, if that is still to do and it has not changed. */
void perf_map_open(struct perf_map *map, const struct module *jit);
void perf_map_read(struct perf_map *map);
void perf_map_index(struct perf_map *map);

/* The strings last until the map changes. */
bool perf_map_describe(const struct perf_map *map, uint64_t address, struct source_line *line);

void perf_map_release(struct perf_map *map);
