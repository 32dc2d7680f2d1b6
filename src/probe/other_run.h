/* A run with --hands-off is not its process's tracer, so the kernel lets a second run attach. That
 * would take the gate from the first, which would see no more calls and not know it. */
#pragma once

#include "probe/probe.h"

/* Fails if another profiler is reading a gate in the mappings that the probe last scanned. `tid` is
 * a live thread. */
MUST_CHECK int other_run_check(const struct probe *probe, pid_t tid, struct failure *why);
