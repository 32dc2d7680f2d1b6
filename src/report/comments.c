#include "report/comments.h"

#include <inttypes.h>

#include "base/units.h"
#include "report/growth.h"
#include "report/precision.h"

/* Frees the text, which may be NULL. */
static void add_if_any(struct profile *profile, const char *title, char *text)
{
    if (text)
        profile_add_comment(profile, "%s: %s", title, text);
    free(text);
}

void comments_add(struct profile *profile)
{
    const struct run_info *run = &profile->run;
    const struct sampling_info *sampling = &profile->sampling;
    const struct process_info *target = &profile->processes.items[0].info;
    profile_add_comment(profile, "profiler: cmemprof-attach " CMEMPROF_VERSION ", %s breakpoints",
                        run->breakpoints);
    profile_add_comment(profile, "process: %d (%s)", target->pid, target->name);
    profile_add_comment(profile, "command: %s", target->command);
    if (profile->processes.count > 1)
        profile_add_comment(profile, "processes: %zu", profile->processes.count);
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
    profile_add_comment(profile, "duration: %s", units_duration(run->duration).text);
    profile_add_comment(profile, "ending: %s", run->end_reason);
    add_if_any(profile, "memory", growth_describe(profile));
    add_if_any(profile, "growth", growth_explain_rest(profile));
    add_if_any(profile, "blind spot", precision_describe_blind_spot(profile));
    VEC_EACH (warning, &run->warnings)
        profile_add_comment(profile, "warning: %s", *warning);
}
