#include "report/run.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/signal_name.h"

struct ending_text ending_text(struct ending ending)
{
    struct ending_text result = {"was still running"};
    int signal = WTERMSIG(ending.status);
    if (ending.known && WIFSIGNALED(ending.status))
        snprintf(result.text, sizeof result.text, "was killed by signal %d (%s)%s", signal,
                 signal_name(signal),
                 ending.by_oom_killer       ? " from the OOM killer"
                 : WCOREDUMP(ending.status) ? ", and dumped core"
                                            : "");
    else if (ending.known)
        snprintf(result.text, sizeof result.text, "exited with status %d",
                 WEXITSTATUS(ending.status));
    return result;
}

void process_record_release(struct process_record *record)
{
    free(record->name);
    free(record->command);
    free(record->crash.frames);
    snapshot_destroy(record->snapshot);
}

void run_combine(struct run *run)
{
    run->snapshot = xzalloc(1, sizeof *run->snapshot);
    run->rates = (struct rates){0};
    VEC_EACH (process, &run->processes) {
        snapshot_append(run->snapshot, process->snapshot,
                        (uint32_t)(process - run->processes.items));
        rates_merge(&run->rates, &process->rates);
    }
    run->growth =
        run->processes.count == 1 ? run->processes.items[0].growth : (struct footprint){0};
}

void run_destroy(struct run *run)
{
    if (!run)
        return;
    VEC_EACH (process, &run->processes)
        process_record_release(process);
    VEC_FREE(&run->processes);
    VEC_FREE(&run->timeline);
    warnings_release(&run->warnings);
    snapshot_destroy(run->snapshot);
    free(run);
}

struct run run_of_process(const struct run *run, size_t index)
{
    struct run part = *run;
    part.processes.items += index;
    part.processes.count = 1;
    if (run->processes.count > 1)
        part.timeline.count = 0; /* it is of them all */
    run_combine(&part);
    part.peak = snapshot_total(part.snapshot, PEAK_SPACE);
    return part;
}

bool run_has_profiled(const struct run *run)
{
    VEC_EACH (process, &run->processes) {
        if (process->was_profiled)
            return true;
    }
    return false;
}
