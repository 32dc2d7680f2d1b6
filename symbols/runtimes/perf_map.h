/* The names that a JIT compiler gives its code in /tmp/perf-PID.map: lines of "START SIZE NAME". */
#pragma once

#include "base/range_index.h"
#include "symbols/module.h"

/* All zeros is an empty one. */
struct perf_map {
    char *text;
    struct range_index index;
    uint64_t file_size;
};

/* Reads the file, unless it is absent or has the size that it had. Earlier names then go. */
void perf_map_update(struct perf_map *map, const struct module *jit);

const char *perf_map_find(const struct perf_map *map, uint64_t address);
void perf_map_release(struct perf_map *map);
