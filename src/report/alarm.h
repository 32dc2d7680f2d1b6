/* The largest stacks, on stderr, when the profiler may be killed at any moment. */
#pragma once

#include "report/run.h"
#include "symbols/namer.h"

/* Names only those frames, and prints each at once. The run's ending says what has happened. */
void alarm_print(const struct run *run, struct namer *namer);
