/* All that is known of one process's memory, at the start of its run and at the end. */
#pragma once

#include "growth/footprint.h"
#include "heap/mapping_table.h"
#include "heap/snapshot.h"
#include "inspect/heap_layout.h"

struct memory_state {
    const struct footprint *footprint; /* that of the start is NULL if it is unknown */
    const struct heap_layout *layout;
};

struct evidence {
    struct memory_state start, end;
    bool is_start_late;      /* its pages were read after the hooks were placed */
    const range_list *older; /* what was mapped when the hooks were placed */
    const struct mapping_snapshot *mappings;
    const struct snapshot *blocks; /* its rows must not have been summed */
    uint64_t mapped_by;            /* later mappings do not count in resident_space */
    int64_t growth;                /* of RSS and swap; it is used only if the start is unknown */
};
