#include "report/headroom.h"

#include "report/ended/merged.h"

#define MIB (UINT64_C(1) << 20)

/* Measured with the HTML page, the costliest format. */
#define PROFILE_BASE_COST (MIB / 2)
#define ROW_COST 512
#define FRAME_COST 32

/* These bound the time that reading it takes. */
#define MOST_URGENT (12 * MIB)
#define MOST_BRIEF (64 * MIB)

struct headroom headroom_measure(const struct recording *recording)
{
    const struct process_info *target = &recording->processes.items[0].info;
    struct headroom headroom = {.profile_cost = PROFILE_BASE_COST};
    uint64_t rows, frames;
    merged_measure(recording->merged, &rows, &frames);
    headroom.profile_cost += ROW_COST * rows + FRAME_COST * frames;
    VEC_EACH (process, &recording->processes) {
        headroom.any_runs |= !process->info.ending.known;
        VEC_EACH (thread, &process->threads)
            headroom.profile_cost += ROW_COST + FRAME_COST * thread->stack.depth;
        if (!process->snapshot)
            continue;
        VEC_EACH (row, snapshot_rows(process->snapshot))
            headroom.profile_cost += ROW_COST + FRAME_COST * row->stack.depth;
    }
    headroom.room =
        memory_room_read(target->ending.known || recording->run.is_of_core ? 0 : target->pid);
    return headroom;
}

bool headroom_fits_profile(const struct headroom *headroom)
{
    return headroom->profile_cost <= headroom->room.free / 2;
}

uint64_t headroom_for_dwarf(const struct headroom *headroom, enum dwarf_use use)
{
    struct memory_room room = headroom->room;
    room.free -= min_u64(headroom->profile_cost, room.free);
    uint64_t spare = memory_room_spare(room);
    switch (use) {
    case DWARF_URGENT:
        return min_u64(spare, MOST_URGENT);
    case DWARF_MEANWHILE:
        return spare;
    case DWARF_BRIEF:
        return min_u64(spare, MOST_BRIEF);
    case DWARF_LAST:
        break;
    }
    return headroom->any_runs ? max_u64(spare, room.free / 4) : room.free / 4 * 3;
}
