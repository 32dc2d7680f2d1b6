#include "probe/bursts.h"

#include "base/clock.h"
#include "probe/rate_control.h"

/* A run spends a token for each sample, up to what a burst takes. */
#define TOKENS 2048
#define BURST 256

/* Each of the two rates is to give from this many samples to twice as many. */
#define SAMPLES_PER_RUN 32

struct last_runs {
    struct sampling_rate rates[2]; /* all zeros for a run that has not been */
};

struct bursts bursts_create(void)
{
    return (struct bursts){TOKENS, .programs = MAP_OF(struct last_runs)};
}

void bursts_release(struct bursts *bursts)
{
    map_clear(&bursts->programs);
}

static void refill(struct bursts *bursts, uint64_t now)
{
    uint64_t earned = (now - bursts->refilled) / RATE_CONTROL_TOKEN_TIME;
    bursts->refilled += earned * RATE_CONTROL_TOKEN_TIME;
    bursts->tokens = min_u64(bursts->tokens + earned, TOKENS);
}

struct sampling_rate bursts_first_rate(struct bursts *bursts, uint64_t program, uint64_t now)
{
    refill(bursts, now);
    const struct last_runs *last = map_find(&bursts->programs, program);
    if (!last || bursts->tokens >= BURST)
        return EXACT_RATE;
    struct sampling_rate rate = {min_u64(last->rates[0].bytes, last->rates[1].bytes),
                                 min_u64(last->rates[0].calls, last->rates[1].calls)};
    return rate.bytes > 1 && rate.calls > 1 ? rate : EXACT_RATE;
}

/* A power of two, as every automatic rate below its cap is. */
static uint64_t rate_for(double total, uint64_t most)
{
    uint64_t rate = 1;
    while (rate < most && 2.0 * (double)rate * SAMPLES_PER_RUN <= total)
        rate *= 2;
    return rate;
}

void bursts_note_run(struct bursts *bursts, uint64_t program, struct heap_totals run, uint64_t now)
{
    refill(bursts, now);
    bursts->tokens = minus_u64(bursts->tokens, min_u64(run.samples, BURST));
    struct last_runs *last = map_insert(&bursts->programs, program);
    last->rates[1] = last->rates[0];
    last->rates[0] = (struct sampling_rate){rate_for(run.bytes, THROTTLE_MAX_RATE),
                                            rate_for(run.calls, THROTTLE_MAX_CALL_RATE)};
}
