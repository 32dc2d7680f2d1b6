#include "report/comments.h"

#include <inttypes.h>

#include "base/units.h"
#include "output/describe.h"
#include "output/describe_account.h"
#include "output/describe_heap.h"
#include "output/leakers.h"
#include "output/summary/causes.h"
#include "output/summary/growth.h"
#include "output/summary/precision.h"
#include "output/summary/waiting.h"

/* Of a larger tree, only JSON and the legacy format have every account. */
#define PROCESSES_SHOWN 20

/* Frees the text, which may be NULL. */
static void add_if_any(struct profile *profile, const char *title, char *text)
{
    if (text)
        profile_add_comment(profile, "%s: %s", title, text);
    free(text);
}

static void add_sampling(struct profile *profile)
{
    const struct run_info *run = &profile->run;
    const struct sampling_info *sampling = &profile->sampling;
    if (run->fixed_rate)
        profile_add_comment(profile, "rate: %" PRIu64, run->fixed_rate);
    else
        profile_add_comment(profile, "rate: auto, %" PRIu64 " to %" PRIu64,
                            max_u64(sampling->lowest_rate, 1),
                            sampling_coarsest_rate(sampling, SAMPLE_CUMULATIVE));
    if (sampling->thinned_to)
        profile_add_comment(profile, "thinned to: %" PRIu64, sampling->thinned_to);
    if (run->older_than)
        profile_add_comment(profile, "older than: %s", units_duration(run->older_than).text);
    profile_add_comment(profile, "samples: %" PRIu64 " taken, %" PRIu64 " live", sampling->samples,
                        sampling->live_samples);
}

static void add_accounts(struct profile *profile)
{
    const struct profile_process *largest[PROCESSES_SHOWN];
    size_t count = describe_largest_accounts(profile, largest, PROCESSES_SHOWN);
    for (size_t i = 0; i < min_u64(count, PROCESSES_SHOWN); i++) {
        const struct process_info *info = &largest[i]->info;
        add_if_any(profile, "account", describe_account(info));
        add_if_any(profile, "remedy", describe_account_remedy(&info->memory));
        /* An inspection has its note among the warnings, and a launch needs no heap to be read. */
        if (profile->run.is_inspection || profile->run.launched)
            continue;
        add_if_any(profile, "note", describe_account_note(&info->memory));
        add_if_any(profile, "older blocks", growth_describe_older(profile, largest[i]));
    }
}

/* The worst come first. Of several processes, those that surely leaked nothing are left out. */
static void add_leaks(struct profile *profile)
{
    size_t type = profile_find_type(profile, LEAKED_SPACE);
    struct leakers leakers = leakers_find(profile);
    size_t count = min_u64(leakers.proven.count, PROCESSES_SHOWN);
    for (size_t i = 0; i < count; i++)
        add_if_any(profile, "leaks", describe_leaks(profile, leakers.proven.items[i]));
    leakers_release(&leakers);
    VEC_EACH (process, &profile->processes) {
        struct amount leaked = process->totals[type];
        bool is_notable = leaked.value > 0 || leaked.is_incomplete || profile->processes.count == 1;
        bool is_proven = profile_unsuppressed(process, type).value > 0;
        if (is_notable && !is_proven && count++ < PROCESSES_SHOWN)
            add_if_any(profile, "leaks", describe_leaks(profile, process));
    }
}

void comments_add_target(struct profile *profile)
{
    const struct process_info *target = &profile->processes.items[0].info;
    profile_add_comment(profile, "process: %d (%s)", target->pid, target->name);
    profile_add_comment(profile, "command: %s", target->command);
    if (profile->processes.count > 1)
        profile_add_comment(profile, "processes: %zu", profile_count_processes(profile));
    add_if_any(profile, "merged", describe_merging(profile));
}

void comments_add(struct profile *profile)
{
    const struct run_info *run = &profile->run;
    if (run->is_inspection)
        profile_add_comment(profile,
                            "profiler: cmemprof-attach " CMEMPROF_VERSION ", inspection of a %s",
                            run->is_of_core ? "core file" : "process");
    else
        profile_add_comment(profile,
                            "profiler: cmemprof-attach " CMEMPROF_VERSION ", %s breakpoints",
                            run->breakpoints);
    comments_add_target(profile);
    if (!run->is_inspection)
        add_sampling(profile);
    profile_add_comment(profile, "duration: %s", units_duration(run->duration).text);
    profile_add_comment(profile, "ending: %s", run->end_reason);
    if (run->is_hands_off)
        profile_add_comment(profile, "tracing: " HANDS_OFF_CAVEAT);
    if (!run->is_inspection) {
        add_if_any(profile, "memory", growth_describe(profile));
        add_if_any(profile, "growth", causes_describe(profile));
        add_if_any(profile, "blind spot", precision_describe_blind_spot(profile));
        add_if_any(profile, "cost", waiting_describe(run));
    }
    add_accounts(profile);
    if (run->checks_leaks)
        add_leaks(profile);
    VEC_EACH (warning, &run->warnings)
        profile_add_comment(profile, "warning: %s", *warning);
}
