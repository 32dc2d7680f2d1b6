/* Applies the run's rate policy to one probe: its sampling rate, and how many live samples it
 * keeps. */
#include "base/clock.h"
#include "base/log.h"
#include "probe/internal.h"

/* With an automatic rate, more live samples than this are thinned. */
#define MAX_LIVE_SAMPLES 32768

void probe_start_sampling(struct probe *probe, struct throttle *throttle)
{
    rate_control_start(&probe->rate_control, throttle, &probe->group->settings.rate_policy,
                       clock_now());
}

bool probe_bounds_live_samples(const struct probe *probe)
{
    const struct rate_policy *policy = &probe->group->settings.rate_policy;
    return policy->rate == RATE_AUTO && policy->thinning_cap.bytes == NO_RATE_CAP.bytes &&
           policy->thinning_cap.calls == NO_RATE_CAP.calls;
}

static void thin_live_samples(struct probe *probe)
{
    struct map dropped = MAP_OF(bool);
    heap_thin(probe->heap, MAX_LIVE_SAMPLES, probe->group->settings.rate_policy.thinning_cap,
              &probe->group->random, &dropped);
    if (dropped.count) {
        probe->ops->forget(probe, &dropped);
        log_debug("thinned the live samples by %zu", dropped.count);
    }
    map_clear(&dropped);
}

uint64_t probe_adjust_sampling(struct probe *probe)
{
    if (probe->group->settings.rate_policy.rate == RATE_AUTO)
        thin_live_samples(probe);
    return rate_control_tick(&probe->rate_control, clock_now(), probe->heap);
}
