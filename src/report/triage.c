#include "report/triage.h"

#include <signal.h>

#include "base/log.h"
#include "output/describe.h"
#include "report/sites.h"

#define LARGEST_SHOWN 5
#define KILLED_SHOWN 20
#define CRASHES_SHOWN 5
#define FRAMES_SHOWN 24
#define BUDGETS_SHOWN 10
#define SITES_SHOWN 3

#define say(...) log_line(LOG_NORMAL, __VA_ARGS__)

static int by_peak(const void *left, const void *right)
{
    const struct profile_process *a = left, *b = right;
    double more = a->totals[PEAK_SPACE].value - b->totals[PEAK_SPACE].value;
    return more != 0 ? (more < 0) - (more > 0) : a->pid - b->pid;
}

/* A broken pipe is how many programs are meant to end. */
static bool was_killed(const struct profile_process *process)
{
    return process->signal > 0 && process->signal != SIGPIPE;
}

static const char *without_directory(const char *command)
{
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    return slash ? slash + 1 : command;
}

static void print_processes(const struct profile *profile)
{
    size_t count = profile->facts.processes.count, shown = 0;
    struct profile_process *sorted = xcopy(profile->facts.processes.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_peak);
    say("%8s %10s  %-40s %s", "pid", "peak", "command", "ending");
    for (size_t i = 0; i < count && shown < LARGEST_SHOWN + KILLED_SHOWN; i++) {
        if (i >= LARGEST_SHOWN && !was_killed(&sorted[i]))
            continue;
        say("%8d %10s  %-40.40s %s", sorted[i].pid,
            units_size(sorted[i].totals[PEAK_SPACE].value).text,
            without_directory(profile_string(profile, sorted[i].command)),
            profile_string(profile, sorted[i].ending));
        shown++;
    }
    if (count > shown)
        say("    and %zu more", count - shown);
    say("%s", "");
    free(sorted);
}

static void print_crash(const struct profile *profile, const struct profile_process *process)
{
    char *text = describe_crash(profile, process);
    say("%s", text);
    free(text);
    size_t frames = 0;
    SAMPLE_EACH_PLACE (place, profile, &process->crash_stack) {
        text = describe_place(profile, &process->crash_stack, place);
        if (frames++ < FRAMES_SHOWN)
            say("    %s", text);
        free(text);
    }
    if (frames > FRAMES_SHOWN)
        say("    and %zu more frames", frames - FRAMES_SHOWN);
    say("%s", "");
}

static void print_verdict(const struct profile *profile, const struct run *run,
                          const struct profile_verdict *verdict)
{
    char *text = describe_verdict(profile, verdict);
    log_line(verdict->found.value > verdict->limit ? LOG_QUIET : LOG_NORMAL, "Budget %s: %s.",
             verdict->exceeded ? "exceeded" : "kept", text);
    free(text);
    if (!verdict->exceeded)
        return;
    struct sites sites = sites_collect(profile, run->snapshot, verdict->type, verdict->process);
    for (size_t i = 0; i < min_u64(sites.count, SITES_SHOWN); i++) {
        double value = sites.items[i].measures[verdict->type].value;
        if (value > 0)
            log_line(LOG_QUIET, "%12s  %s", describe_value(profile, verdict->type, value).text,
                     sites.items[i].text);
    }
    sites_release(&sites);
}

int triage_print(const struct profile *profile, const struct run *run)
{
    if (profile->facts.processes.count > 1)
        print_processes(profile);
    int crashes = 0, exceeded = 0;
    VEC_EACH (process, &profile->facts.processes) {
        if (process->crashed_thread && process->signal != SIGPIPE && crashes++ < CRASHES_SHOWN)
            print_crash(profile, process);
    }
    VEC_EACH (verdict, &profile->facts.verdicts) {
        exceeded += verdict->exceeded;
        if (exceeded <= BUDGETS_SHOWN && run_has_profiled(run))
            print_verdict(profile, run, verdict);
    }
    if (exceeded > BUDGETS_SHOWN)
        log_line(LOG_QUIET, "And %d more figures are over their budgets.",
                 exceeded - BUDGETS_SHOWN);
    return exceeded;
}
