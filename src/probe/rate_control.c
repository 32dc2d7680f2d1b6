#include "probe/rate_control.h"

#include "base/clock.h"

#define TICK (20 * MILLISECOND)
#define IDLE_TICK (100 * MILLISECOND)

/* These are for the bucket of RATE_CONTROL_SAMPLES. The other is CEILING_SCALE times as large. */
#define TOKENS 512
#define FIRST_THRESHOLD 256
#define CEILING_SCALE (RATE_CONTROL_CEILING / RATE_CONTROL_SAMPLES)

/* A refill raises the doubling threshold to this far below the tokens, a distance that random
 * variation in the samples seldom covers. */
#define THRESHOLD_DISTANCE 32

static void fill(struct token_bucket *bucket, int32_t scale)
{
    bucket->tokens = scale * TOKENS;
    bucket->doubling_threshold = scale * FIRST_THRESHOLD;
}

static void set_caps(struct throttle *throttle, struct sampling_rate cap)
{
    throttle->rate_cap = min_u64(cap.bytes, THROTTLE_MAX_RATE);
    throttle->call_rate_cap = min_u64(cap.calls, THROTTLE_MAX_CALL_RATE);
}

void rate_control_start(struct rate_control *control, struct throttle *throttle,
                        const struct rate_policy *policy, uint64_t now)
{
    *control = (struct rate_control){throttle, now,
                                     policy->may_pass_cap ? policy->cap : policy->relaxed_cap,
                                     UINT64_MAX, .live = control->live};
    fill(&throttle->below_cap, 1);
    fill(&throttle->past_cap, CEILING_SCALE);
    bool automatic = policy->rate == RATE_AUTO;
    set_caps(throttle, policy->cap);
    throttle->may_pass_caps = policy->may_pass_cap;
    throttle->automatic = automatic;
    throttle->least_chance = throttle_invert(automatic ? 1 : 0);
    throttle->rate = automatic ? 1 : policy->rate;
    throttle_note_change(throttle);
}

void rate_control_start_at(struct rate_control *control, struct sampling_rate first,
                           struct heap *heap)
{
    struct throttle *throttle = control->throttle;
    throttle->rate = min_u64(first.bytes, throttle->rate_cap);
    throttle->least_chance = throttle_invert(min_u64(first.calls, throttle->call_rate_cap));
    throttle_note_change(throttle);
    heap_note_poll(heap, throttle->rate, throttle_call_rate(throttle));
}

void rate_control_relax(struct rate_control *control)
{
    set_caps(control->throttle, control->relaxed_cap);
}

/* `samples` includes those of the programs that the process ran before, which do not count. */
static void watch_for_flood(struct rate_control *control, uint64_t samples, uint64_t tokens)
{
    control->excess += samples - min_u64(control->samples, samples);
    control->excess -= min_u64(control->excess, tokens * CEILING_SCALE);
    control->samples = samples;
    if (control->excess > RATE_CONTROL_FLOOD)
        rate_control_relax(control);
}

/* Returns whether the bucket overflowed. */
static bool refill(struct token_bucket *bucket, int64_t scale, uint64_t tokens)
{
    uint64_t earned = tokens * (uint64_t)scale;
    int64_t room = scale * TOKENS - bucket->tokens;
    uint64_t added = min_u64(earned, room > 0 ? (uint64_t)room : 0);
    int64_t threshold = (int64_t)atomic_fetch_add(&bucket->tokens, (int32_t)added) +
                        (int64_t)added - scale * THRESHOLD_DISTANCE;
    if (threshold > scale * FIRST_THRESHOLD)
        threshold = scale * FIRST_THRESHOLD;
    if (threshold > bucket->doubling_threshold)
        bucket->doubling_threshold = (int32_t)threshold;
    return added < earned;
}

/* Which of the buckets have tokens to spare. */
struct surplus {
    bool below_cap, past_cap;
};

static uint64_t lowered(uint64_t rate, uint64_t cap, struct surplus surplus)
{
    if (rate > cap)
        return surplus.past_cap ? max_u64(rate / 2, cap) : rate;
    return surplus.below_cap ? max_u64(rate / 2, 1) : rate;
}

uint64_t rate_control_tick(struct rate_control *control, uint64_t now, struct heap *heap)
{
    struct throttle *throttle = control->throttle;
    uint64_t rate = throttle->rate, chance = throttle->least_chance;
    uint64_t call_rate = throttle_invert(chance);
    heap_note_poll(heap, rate, call_rate);
    if (!throttle->automatic)
        return now + IDLE_TICK;
    if (now - control->refilled >= TICK) {
        uint64_t earned = (now - control->refilled) / RATE_CONTROL_TOKEN_TIME;
        control->refilled += earned * RATE_CONTROL_TOKEN_TIME;
        watch_for_flood(control, heap_samples(heap), earned);
        struct surplus surplus = {refill(&throttle->below_cap, 1, earned),
                                  refill(&throttle->past_cap, CEILING_SCALE, earned)};
        /* Until the new rates are in place, the gate decides every call. */
        if (surplus.below_cap || surplus.past_cap)
            throttle->quiet_sizes = 0;
        /* A rate that the gate has raised meanwhile stays, since the heap has not heard of it. */
        atomic_compare_exchange_strong(&throttle->rate, &rate,
                                       lowered(rate, throttle->rate_cap, surplus));
        atomic_compare_exchange_strong(
            &throttle->least_chance, &chance,
            throttle_invert(lowered(call_rate, throttle->call_rate_cap, surplus)));
        throttle_note_change(throttle);
    }
    bool quiet = throttle->rate == 1 && throttle_call_rate(throttle) == 1 &&
                 throttle->below_cap.tokens > FIRST_THRESHOLD + THRESHOLD_DISTANCE &&
                 throttle->past_cap.tokens == CEILING_SCALE * TOKENS;
    return control->refilled + (quiet ? IDLE_TICK : TICK);
}
