/* Applies the run's rate policy to one probe: its sampling rate, and how many live samples it
 * keeps. */
#include "base/clock.h"
#include "base/log.h"
#include "probe/internal.h"
#include "procfs/memory_usage.h"

/* With an automatic rate, more live samples than these are thinned: as far as the policy's cap, as
 * far as its relaxed cap, and as far as it takes. */
#define MAX_LIVE_SAMPLES 32768
#define MAX_LIVE_AT_CAP 131072
#define MAX_LIVE_AT_RELAXED_CAP 1048576

/* The memory that a live sample takes, in the heap and in the gate's table. */
#define BYTES_PER_LIVE_SAMPLE 128

/* A file lasts for the whole run. Its forked children allocate much less than it does from its
 * start, so they count as another program. */
static uint64_t identify_program(const struct probe *probe)
{
    const struct module *executable = address_space_executable(probe->space);
    return executable && executable->elf ? (uintptr_t)executable->elf + probe->is_forked : 0;
}

void probe_start_sampling(struct probe *probe, struct throttle *throttle)
{
    struct probe_group *group = probe->group;
    uint64_t now = clock_now();
    rate_control_start(&probe->rate_control, throttle, &group->settings.rate_policy, now);
    if (group->settings.rate_policy.rations_bursts && !probe->was_running)
        probe->program = identify_program(probe);
    if (probe->program)
        rate_control_start_at(&probe->rate_control,
                              bursts_first_rate(&group->bursts, probe->program, now), probe->heap);
}

void probe_end_sampling(struct probe *probe)
{
    if (probe->program)
        bursts_note_run(&probe->group->bursts, probe->program, heap_program_totals(probe->heap),
                        clock_now());
}

bool probe_bounds_live_samples(const struct probe *probe)
{
    const struct rate_policy *policy = &probe->group->settings.rate_policy;
    return policy->rate == RATE_AUTO && policy->thinning_cap.bytes == NO_RATE_CAP.bytes &&
           policy->thinning_cap.calls == NO_RATE_CAP.calls;
}

/* Returns whether any sample was dropped. */
static bool thin(struct probe *probe, size_t max_live, struct sampling_rate cap)
{
    struct map dropped = MAP_OF(bool);
    heap_thin(probe->heap, max_live, cap, &probe->group->random, &dropped);
    bool has_dropped = dropped.count > 0;
    if (has_dropped) {
        probe->ops->forget(probe, &dropped);
        log_debug("thinned the live samples by %zu", dropped.count);
    }
    map_clear(&dropped);
    return has_dropped;
}

/* The live samples may grow for as long as there is memory for as many again. */
static void check_memory(struct probe *probe)
{
    struct live_limits *limits = &probe->rate_control.live;
    size_t live = heap_live_samples(probe->heap);
    if (limits->memory_room || live <= max_u64(limits->next_check, MAX_LIVE_SAMPLES))
        return;
    limits->next_check = live + live / 8;
    uint64_t spare = memory_room_spare(memory_room_read(tracee_pid(probe->tracee)));
    if (spare < live * BYTES_PER_LIVE_SAMPLE)
        limits->memory_room = live;
}

struct ceiling {
    size_t samples;
    const char *cause;
};

static struct ceiling live_ceiling(const struct live_limits *limits)
{
    struct ceiling ceiling = {MAX_LIVE_AT_RELAXED_CAP, "a process had over a million of them"};
    if (limits->table_room && limits->table_room < ceiling.samples)
        ceiling = (struct ceiling){limits->table_room,
                                   "a limit on a process's address space or locked memory left "
                                   "room for only a small table of them"};
    if (limits->memory_room && limits->memory_room < ceiling.samples)
        ceiling = (struct ceiling){limits->memory_room, "memory was short"};
    return ceiling;
}

static void thin_live_samples(struct probe *probe)
{
    const struct rate_policy *policy = &probe->group->settings.rate_policy;
    bool is_capped = !probe_bounds_live_samples(probe);
    if (is_capped)
        check_memory(probe);
    struct ceiling ceiling = live_ceiling(&probe->rate_control.live);
    if (thin(probe, ceiling.samples, NO_RATE_CAP) && is_capped)
        warnings_add(probe->group->settings.warnings,
                     "live samples were thinned further than the budgets call for, because %s; so "
                     "the bounds of what is in use are wider",
                     ceiling.cause);
    size_t max_at_cap = min_u64(MAX_LIVE_AT_CAP, ceiling.samples / 4 * 3);
    if (is_capped && heap_live_samples(probe->heap) > max_at_cap) {
        rate_control_relax(&probe->rate_control);
        thin(probe, max_at_cap, policy->relaxed_thinning_cap);
    }
    thin(probe, MAX_LIVE_SAMPLES, policy->thinning_cap);
}

uint64_t probe_adjust_sampling(struct probe *probe)
{
    if (probe->group->settings.rate_policy.rate == RATE_AUTO)
        thin_live_samples(probe);
    return rate_control_tick(&probe->rate_control, clock_now(), probe->heap);
}
