/* Keeps a probe's modules and hooks up to date. Private to probe/, except for probe_scan() and
 * probe_check_coverage().
 *
 * A full scan reads all mappings. At a report of the loader, it is enough to read those of the
 * objects that have come. That misses code that the program has mapped or moved by itself,
 * so a full scan is owed. It is made before any figures are reported, or when there have been so
 * many reports that it adds little to each. */
#pragma once

#include "target/link_list.h"

struct probe;

/* All zeros is the state after a full scan. */
struct rescan {
    struct link_list list;
    size_t reports; /* since the last full scan */
};

/* The libraries may have changed in any way. Makes a full scan, and starts a hold if one is needed.
 */
void probe_rescan(struct probe *probe);

/* The same at less cost, for the thread that waits in the loader's hook. It leaves probe_mappings()
 * as they were. */
void probe_on_loader_report(struct probe *probe);

/* The loader has gone on without waiting for us. */
void probe_on_missed_loader_report(struct probe *probe);
