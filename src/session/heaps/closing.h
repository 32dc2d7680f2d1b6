/* After the detach, reads the heap of each process that still runs: for its account and its growth,
 * or with
 * --leaks for its leaks too. */
#pragma once

#include "cli/options.h"
#include "session/heaps/attendant.h"
#include "session/process_table.h"

struct closing {
    const struct options *options;
    struct process_table *processes;
    struct warnings *warnings;
    struct attendant attendant;
    bool has_stragglers; /* so no process can be stopped: see ptrace/stragglers.h */
};

/* The process has just been detached at the end of the run, and its probe is about to go. */
void closing_prepare(const struct options *options, struct process *process,
                     const struct probe *probe, pid_t tid);

/* Reads the processes that were prepared. If it stops one that is our command and sees it end, it
 * tells the attendant's command. */
void closing_run(struct closing *closing);
