#include "output/run_info.h"

#include <stdio.h>
#include <sys/wait.h>

#include "base/signal_name.h"
#include "base/wait_status.h"

int process_ending_exit_status(struct process_ending ending)
{
    return ending.known && WIFEXITED(ending.wait_status) ? WEXITSTATUS(ending.wait_status) : -1;
}

int process_ending_signal(struct process_ending ending)
{
    return ending.known && WIFSIGNALED(ending.wait_status) ? WTERMSIG(ending.wait_status) : -1;
}

struct ending_text process_ending_text(struct process_ending ending)
{
    struct ending_text result = {"was still running"};
    int signal = process_ending_signal(ending);
    if (ending.by_timeout)
        snprintf(result.text, sizeof result.text, "still ran at the timeout");
    else if (signal >= 0)
        snprintf(result.text, sizeof result.text, "was killed by signal %d (%s)%s", signal,
                 signal_name(signal),
                 ending.by_oom_killer            ? " from the OOM killer"
                 : WCOREDUMP(ending.wait_status) ? ", and dumped core"
                                                 : "");
    else if (ending.known && ending.wait_status == WAIT_STATUS_UNKNOWN)
        snprintf(result.text, sizeof result.text, "exited or was killed");
    else if (ending.known)
        snprintf(result.text, sizeof result.text, "exited with status %d",
                 process_ending_exit_status(ending));
    else if (ending.was_given_up)
        snprintf(result.text, sizeof result.text, "was not traced to its end");
    return result;
}

struct process_info process_info_copy(const struct process_info *process)
{
    struct process_info copy = *process;
    copy.name = xstring(process->name);
    copy.command = xstring(process->command);
    copy.sizes = (size_changes){0};
    VEC_EACH (count, &process->sizes)
        VEC_PUSH(&copy.sizes, *count);
    heap_findings_share(copy.findings);
    return copy;
}

void process_info_release(struct process_info *process)
{
    free(process->name);
    free(process->command);
    VEC_FREE(&process->sizes);
    heap_findings_release(process->findings);
}

const char *process_census_gap(const struct process_info *process)
{
    const struct memory_account *account = &process->memory;
    const struct heap_findings *findings = process->findings;
    if (account->is_partial || (account->was_made && account->allocator == HEAP_UNKNOWN))
        return account->note[0] ? account->note : "not all of its heap could be read";
    if (!findings)
        return "its blocks were not listed";
    return findings->total.blocks ? NULL : findings->no_holders_reason;
}

const char *process_leaks_gap(const struct process_info *process)
{
    const struct heap_findings *findings = process->findings;
    if (findings && findings->leaks.verdict > LEAKS_UNDECIDED)
        return process_census_gap(process);
    return findings && findings->leaks.reason ? findings->leaks.reason : "its heap was not checked";
}

struct run_info run_info_copy(const struct run_info *run)
{
    struct run_info copy = *run;
    copy.warnings = (struct warnings){0};
    copy.timeline = (timeline_points){0};
    VEC_EACH (warning, &run->warnings)
        VEC_PUSH(&copy.warnings, xstring(*warning));
    VEC_EACH (point, &run->timeline)
        VEC_PUSH(&copy.timeline, *point);
    return copy;
}

void run_info_release(struct run_info *run)
{
    warnings_release(&run->warnings);
    VEC_FREE(&run->timeline);
}
