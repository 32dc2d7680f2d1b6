#include "session/memory_guard.h"

#include <unistd.h>

#include "base/clock.h"

/* Our RSS is cheap to read. The room is not, and is read only when we have grown by a step. */
#define TICK (5 * MILLISECOND)
#define STEP (UINT64_C(128) << 10)

/* Nor is it read again before the processes could have used up what was to spare, at this many
 * bytes a nanosecond; but at least this often. */
#define FASTEST_GROWTH 32
#define LONGEST_PAUSE (100 * MILLISECOND)

/* The room to leave. A recording, or a table that doubles, takes a share of our size at once. */
#define LEAST_RESERVE (UINT64_C(4) << 20)
#define SIZE_PER_RESERVE 2

/* How much of the reserve may go to small blocks in use, and their stacks. */
#define LIVE_STACKS_ALLOWANCE (UINT64_C(1) << 20)

/* A recording that costs no more is made whatever the room. */
#define SMALL_RECORDING (UINT64_C(256) << 10)

static uint64_t read_room(const struct process_table *processes)
{
    const struct process_info *target = &process_table_target(processes)->info;
    return memory_room_read(target->ending.known ? 0 : target->pid).free;
}

void memory_guard_check(struct memory_guard *guard, const struct process_table *processes,
                        uint64_t now)
{
    if (now < guard->due)
        return;
    guard->due = now + TICK;
    struct rss ours = memory_usage_rss(getpid());
    guard->size = min_u64(guard->size, ours.all);
    if (ours.all < guard->size + STEP)
        return;
    guard->size = ours.all;

    uint64_t room = read_room(processes);
    uint64_t reserve = LEAST_RESERVE + ours.anonymous / SIZE_PER_RESERVE;
    if (room >= reserve) {
        guard->due += min_u64((room - reserve) / FASTEST_GROWTH, LONGEST_PAUSE);
        return;
    }
    if (!guard->size_when_short)
        guard->size_when_short = ours.anonymous;
    /* Two thirds of the reserve are left over, since the target may yet fill the gate's buffers. */
    bool is_spent =
        room < reserve / 3 * 2 || ours.anonymous > guard->size_when_short + LIVE_STACKS_ALLOWANCE;
    process_table_limit_growth(processes, is_spent ? GROWTH_LARGE_BLOCKS : GROWTH_LIVE_STACKS);
}

bool memory_guard_allows_recording(const struct process_table *processes)
{
    uint64_t cost = 0;
    for (size_t i = 0; i < process_table_count(processes); i++)
        cost += heap_snapshot_cost(process_table_at(processes, i)->heap);
    return cost <= SMALL_RECORDING || cost <= read_room(processes) / 2;
}
