#include "output/summary/processes.h"

#include "output/describe.h"
#include "output/incidents.h"

#define LARGEST_SHOWN 5
#define KILLED_SHOWN 20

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

/* Lists the largest processes, and any others that were killed. */
static void add_table(summary_lines *out, const struct profile *profile)
{
    size_t count = 0, peak = profile_find_type(profile, PEAK_SPACE), shown = 0;
    struct table_row *rows = xzalloc(profile->processes.count, sizeof *rows);
    VEC_EACH (process, &profile->processes) {
        if (!process->info.merged_count)
            rows[count++] = (struct table_row){&process->info,
                                               peak == NO_TYPE ? 0 : process->totals[peak].value};
    }
    qsort(rows, count, sizeof *rows, by_peak);
    summary_begin_paragraph(out);
    summary_say(out, "%8s %10s  %-40s %s", "pid", "peak", "command", "ending");
    for (size_t i = 0; i < count && shown < LARGEST_SHOWN + KILLED_SHOWN; i++) {
        const struct process_info *process = rows[i].process;
        if (i >= LARGEST_SHOWN && !incident_of(process))
            continue;
        summary_say(out, "%8d %10s  %-40.40s %s", process->pid,
                    peak == NO_TYPE ? "-" : units_size(rows[i].peak).text,
                    describe_arguments(process), process_ending_text(process->ending).text);
        shown++;
    }
    if (profile_count_processes(profile) > shown)
        summary_say(out, "    and %zu more", profile_count_processes(profile) - shown);
    char *merging = describe_merging(profile);
    if (merging)
        summary_say(out, "%s", merging);
    free(merging);
    summary_say(out, "%s", "");
    free(rows);
}

void summary_add_processes(summary_lines *out, const struct profile *profile)
{
    if (profile->processes.count > 1)
        add_table(out, profile);
}
