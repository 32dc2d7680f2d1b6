/* Follows up on a thread that was detached in order to die of its fault: see init_faults.h. */
#pragma once

#include "ptrace/tracer.h"

/* Waits for such deaths, so call it before any report is handled. Returns true, with a STOP_END,
 * for a process that has no traced thread left to report its end. */
bool init_deaths_await(struct tracer *tracer, struct stop *stop);
