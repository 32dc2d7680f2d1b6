#include "session/threads/deadlocks.h"

#include "base/map.h"

#define NO_THREAD SIZE_MAX

/* A thread that was made by a bare clone() shares its creator's `struct pthread`, and so its
 * `own_tid`. The creator is the older, or else the one whose tid that is. */
static struct map index_by_own_tid(const recorded_threads *threads)
{
    struct map indexes = MAP_OF(size_t);
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread_info *info = &threads->items[i].info;
        uint64_t key = (uint64_t)(info->own_tid ? info->own_tid : info->tid);
        if (key && info->state != RUN_STATE_EXITED &&
            (!map_find(&indexes, key) || key == (uint64_t)info->tid))
            *(size_t *)map_insert(&indexes, key) = i;
    }
    return indexes;
}

/* Returns the index of the thread that each thread waits for, or NO_THREAD. */
static size_t *find_owners(recorded_threads *threads, bool is_whole)
{
    struct map indexes = index_by_own_tid(threads);
    size_t *owners = xzalloc(threads->count, sizeof *owners);
    for (size_t i = 0; i < threads->count; i++) {
        struct thread_info *info = &threads->items[i].info;
        const size_t *owner =
            info->awaited_mutex ? map_find(&indexes, (uint64_t)info->mutex_owner) : NULL;
        owners[i] = owner ? *owner : NO_THREAD;
        if (owner) {
            info->mutex_owner = threads->items[*owner].info.tid;
            info->owner_place = OWNER_LISTED;
        } else if (info->awaited_mutex && !is_whole) {
            info->owner_place = OWNER_UNLISTED;
        }
    }
    map_clear(&indexes);
    return owners;
}

/* Each thread waits for at most one other, so a walk that meets its own trail has found a cycle. */
void deadlocks_find(recorded_threads *threads, bool is_whole)
{
    size_t *owners = find_owners(threads, is_whole);
    size_t *trails = xzalloc(threads->count, sizeof *trails); /* the walk that passed, from 1 */
    for (size_t start = 0; start < threads->count; start++) {
        size_t at = start;
        for (; at != NO_THREAD && !trails[at]; at = owners[at])
            trails[at] = start + 1;
        if (at == NO_THREAD || trails[at] != start + 1)
            continue;
        for (; !threads->items[at].info.is_deadlocked; at = owners[at])
            threads->items[at].info.is_deadlocked = true;
    }
    free(trails);
    free(owners);
}
