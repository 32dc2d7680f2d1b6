#include "probe/rate_control.h"

#include "base/clock.h"

#define TICK (20 * MILLISECOND)
#define IDLE_TICK (100 * MILLISECOND)
#define TOKEN_TIME (SECOND / RATE_CONTROL_SAMPLES)
#define FIRST_THRESHOLD (THROTTLE_TOKENS - THROTTLE_BURST_TOKENS)

/* A refill raises the doubling threshold to this far below the tokens, a distance that random
 * variation in the samples seldom covers. */
#define THRESHOLD_DISTANCE 32

void rate_control_start(struct rate_control *control, struct throttle *throttle, uint64_t rate,
                        uint64_t now)
{
    *control = (struct rate_control){throttle, now, now};
    throttle->below_cap.tokens = THROTTLE_TOKENS;
    throttle->below_cap.doubling_threshold = FIRST_THRESHOLD;
    throttle->rate_cap = THROTTLE_MAX_RATE;
    throttle->automatic = rate == RATE_AUTO;
    throttle->rate = rate == RATE_AUTO ? 1 : rate;
}

static void refill(struct throttle *throttle, uint64_t earned)
{
    int64_t room = THROTTLE_TOKENS - (int64_t)throttle->below_cap.tokens;
    uint64_t added = min_u64(earned, room > 0 ? (uint64_t)room : 0);
    int64_t threshold = (int64_t)atomic_fetch_add(&throttle->below_cap.tokens, (int32_t)added) +
                        (int64_t)added - THRESHOLD_DISTANCE;
    if (threshold > throttle->below_cap.doubling_threshold)
        throttle->below_cap.doubling_threshold =
            threshold < FIRST_THRESHOLD ? (int32_t)threshold : FIRST_THRESHOLD;

    uint64_t rate = throttle->rate;
    if (added < earned && rate > 1)
        atomic_compare_exchange_strong(&throttle->rate, &rate, rate / 2);
}

uint64_t rate_control_tick(struct rate_control *control, uint64_t now, struct rate_history *used)
{
    struct throttle *throttle = control->throttle;
    rate_history_add(used, throttle->rate, now - control->ticked);
    control->ticked = now;
    if (!throttle->automatic)
        return now + IDLE_TICK;
    if (now - control->refilled >= TICK) {
        uint64_t earned = (now - control->refilled) / TOKEN_TIME;
        control->refilled += earned * TOKEN_TIME;
        refill(throttle, earned);
    }
    bool quiet =
        throttle->rate == 1 && throttle->below_cap.tokens > FIRST_THRESHOLD + THRESHOLD_DISTANCE;
    return control->refilled + (quiet ? IDLE_TICK : TICK);
}
