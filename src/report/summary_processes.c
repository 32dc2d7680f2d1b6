#include "report/summary_processes.h"

#include <signal.h>

#include "base/log.h"
#include "output/describe.h"

#define LARGEST_SHOWN 5
#define KILLED_SHOWN 20
#define CRASHES_SHOWN 5
#define FRAMES_SHOWN 24

#define say(...) log_line(LOG_NORMAL, __VA_ARGS__)

struct table_row {
    const struct process_info *process;
    double peak; /* 0 if the profile has no such type */
};

static int by_peak(const void *left, const void *right)
{
    const struct table_row *a = left, *b = right;
    double more = a->peak - b->peak;
    return more != 0 ? (more < 0) - (more > 0) : a->process->pid - b->process->pid;
}

/* SIGPIPE does not count: a broken pipe is how many programs are meant to end. */
static bool was_killed(const struct process_info *process)
{
    int signal = process_ending_signal(process->ending);
    return signal > 0 && signal != SIGPIPE;
}

static const char *without_directory(const char *command)
{
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    return slash ? slash + 1 : command;
}

/* Lists the largest processes, and any others that were killed. */
static void print_table(const struct profile *profile)
{
    size_t count = profile->processes.count, peak = profile_find_type(profile, PEAK_SPACE),
           shown = 0;
    struct table_row *rows = xzalloc(count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        const struct profile_process *process = &profile->processes.items[i];
        rows[i] =
            (struct table_row){&process->info, peak == NO_TYPE ? 0 : process->totals[peak].value};
    }
    qsort(rows, count, sizeof *rows, by_peak);
    say("%8s %10s  %-40s %s", "pid", "peak", "command", "ending");
    for (size_t i = 0; i < count && shown < LARGEST_SHOWN + KILLED_SHOWN; i++) {
        const struct process_info *process = rows[i].process;
        if (i >= LARGEST_SHOWN && !was_killed(process))
            continue;
        say("%8d %10s  %-40.40s %s", process->pid,
            peak == NO_TYPE ? "-" : units_size(rows[i].peak).text,
            without_directory(process->command), process_ending_text(process->ending).text);
        shown++;
    }
    if (count > shown)
        say("    and %zu more", count - shown);
    say("%s", "");
    free(rows);
}

static void print_crash(const struct profile *profile, const struct profile_process *process)
{
    char *text = describe_crash(&process->info);
    say("%s", text);
    free(text);
    size_t frames = 0;
    STACK_EACH_CALL (call, profile, &process->crash_stack) {
        text = describe_call(profile, &process->crash_stack, call);
        if (frames++ < FRAMES_SHOWN)
            say("    %s", text);
        free(text);
    }
    if (frames > FRAMES_SHOWN)
        say("    and %zu more frames", frames - FRAMES_SHOWN);
    say("%s", "");
}

void summary_print_processes(const struct profile *profile)
{
    if (profile->processes.count > 1)
        print_table(profile);
    int crashes = 0;
    VEC_EACH (process, &profile->processes) {
        if (process->info.crashed_thread &&
            process_ending_signal(process->info.ending) != SIGPIPE && crashes++ < CRASHES_SHOWN)
            print_crash(profile, process);
    }
}
