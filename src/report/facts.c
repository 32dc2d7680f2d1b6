#include "report/facts.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "output/describe.h"
#include "report/budgets.h"
#include "report/findings.h"
#include "report/quality.h"

static void add_finding(struct profile *profile, const char *title, char *finding)
{
    if (finding)
        profile_add_comment(profile, "%s: %s", title, finding);
    free(finding);
}

static void add_comments(struct profile *profile, const struct run *run)
{
    const struct process_record *target = &run->processes.items[0];
    const struct snapshot *snapshot = run->snapshot;
    profile_add_comment(profile, "profiler: cmemprof-attach " CMEMPROF_VERSION ", %s breakpoints",
                        run->settings.breakpoints);
    profile_add_comment(profile, "process: %d (%s)", target->pid, target->name);
    profile_add_comment(profile, "command: %s", target->command);
    if (run->processes.count > 1)
        profile_add_comment(profile, "processes: %zu", run->processes.count);
    if (run->settings.rate == RATE_AUTO)
        profile_add_comment(profile, "rate: auto, %" PRIu64 " to %" PRIu64,
                            profile->facts.lowest_rate, profile->facts.highest_rate);
    else
        profile_add_comment(profile, "rate: %" PRIu64, run->settings.rate);
    if (snapshot->thinned_to)
        profile_add_comment(profile, "thinned to: %" PRIu64, snapshot->thinned_to);
    if (run->settings.older_than)
        profile_add_comment(profile, "older than: %s",
                            units_duration(run->settings.older_than).text);
    profile_add_comment(profile, "samples: %" PRIu64 " taken, %" PRIu64 " live", snapshot->samples,
                        snapshot->live_samples);
    profile_add_comment(profile, "duration: %s", units_duration(run->duration).text);
    profile_add_comment(profile, "ending: %s", run->ending);
    add_finding(profile, "memory", findings_memory(run));
    add_finding(profile, "growth", findings_other_growth(run));
    add_finding(profile, "blind spot", findings_blind_spot(run));
    VEC_EACH (note, &run->warnings)
        profile_add_comment(profile, "warning: %s", *note);
}

static struct profile_process describe(struct locations *locations,
                                       const struct process_record *record)
{
    struct profile *profile = locations->profile;
    struct ending ending = record->ending;
    struct profile_process process = {
        .pid = record->pid,
        .name = profile_add_string(profile, record->name),
        .command = profile_add_string(profile, record->command),
        .ending = profile_add_string(profile, ending_text(ending).text),
        .exit_status = ending.known && WIFEXITED(ending.status) ? WEXITSTATUS(ending.status) : -1,
        .signal = ending.known && WIFSIGNALED(ending.status) ? WTERMSIG(ending.status) : -1,
        .by_oom_killer = ending.by_oom_killer,
        .crashed_thread = record->crash.thread,
        .has_fault_address = record->crash.has_address,
        .fault_address = record->crash.address,
    };
    if (record->crash.thread)
        process.crash_stack = locations_of_stack(locations, record->crash.frames,
                                                 record->crash.depth, record->crash.truncated);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        process.totals[measure].margin = findings_margin(&record->rates, record->snapshot, measure,
                                                         snapshot_total(record->snapshot, measure));
    return process;
}

/* Of the rounded values, so that every format agrees. */
static void add_up(struct profile *profile)
{
    struct profile_facts *facts = &profile->facts;
    VEC_EACH (sample, &profile->samples) {
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            facts->totals[measure].value += (double)sample->values[measure];
            facts->processes.items[sample->process].totals[measure].value +=
                (double)sample->values[measure];
        }
    }
}

void facts_add(struct locations *locations, const struct run *run)
{
    struct profile *profile = locations->profile;
    struct profile_facts *facts = &profile->facts;
    struct quality quality = quality_measure(profile, run->snapshot);
    *facts = (struct profile_facts){
        .duration = run->duration,
        .ending = profile_add_string(profile, run->ending),
        .peak = {run->peak.value,
                 findings_margin(&run->rates, run->snapshot, PEAK_SPACE, run->peak)},
        .samples = run->snapshot->samples,
        .lowest_rate = max_u64(run->rates.lowest, 1),
        .highest_rate = max_u64(run->rates.highest, 1),
        .has_losses = snapshot_has_losses(run->snapshot),
        .complete_stacks = quality.complete_stacks,
        .named_frames = quality.named_frames,
    };
    quality_release(&quality);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        facts->totals[measure].margin = findings_margin(&run->rates, run->snapshot, measure,
                                                        snapshot_total(run->snapshot, measure));
    VEC_EACH (record, &run->processes)
        VEC_PUSH(&facts->processes, describe(locations, record));
    VEC_EACH (moment, &run->timeline)
        VEC_PUSH(&facts->timeline, *moment);
    VEC_EACH (note, &run->warnings)
        VEC_PUSH(&facts->warnings, profile_add_string(profile, *note));
    add_up(profile);
    budgets_judge(run->settings.budgets, profile);
    add_comments(profile, run);
}
