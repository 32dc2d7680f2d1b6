#include "probe/untraced_threads.h"

#include "base/clock.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "target/thread_control.h"

/* Listing the threads of another pid namespace may take one part in this many of the time. */
#define TIME_SHARE 50

/* The thread that has a control block. */
struct owner {
    pid_t own_tid;    /* in the process's pid namespace; 0 if the block has no thread */
    pid_t tid;        /* in ours; 0 until it is needed */
    uint64_t since;   /* earlier calls may be another thread's; 0 if those have been drained */
    uint64_t read_at; /* the `now` of the last reading */
};

static bool read_memory(const void *tracee, uint64_t address, void *bytes, size_t size)
{
    return memory_handle_read_forced(tracee_memory(tracee), address, bytes, size) >= 0;
}

/* Returns 0 unless the process has that thread. */
static pid_t own_tid_of(pid_t pid, pid_t tid)
{
    struct status status = status_read_in("/proc/%d/task/%d", pid, tid);
    return status.error ? 0 : status.namespace_tid ? status.namespace_tid : tid;
}

/* The newest threads are listed last. */
static pid_t search_listing(struct untraced_threads *threads, pid_t pid, pid_t own_tid)
{
    uint64_t start = clock_now();
    id_list tids = {0};
    pid_t found = 0;
    if (start < minus_u64(threads->next_listing, SECOND) || procfs_threads(pid, &tids) < 0)
        tids.count = 0;
    for (size_t i = tids.count; i-- > 0 && !found;) {
        pid_t own = own_tid_of(pid, tids.items[i]);
        if (own)
            *(pid_t *)map_insert(&threads->by_own_tid, (uint64_t)own) = tids.items[i];
        found = own == own_tid ? tids.items[i] : 0;
    }
    VEC_FREE(&tids);
    threads->next_listing =
        max_u64(threads->next_listing, start) + TIME_SHARE * (clock_now() - start);
    return found;
}

static pid_t translate(struct untraced_threads *threads, pid_t pid, pid_t own_tid)
{
    const pid_t *listed = map_find(&threads->by_own_tid, (uint64_t)own_tid);
    pid_t guess = listed ? *listed : own_tid;
    return own_tid_of(pid, guess) == own_tid ? guess : search_listing(threads, pid, own_tid);
}

static struct owner *owner_of(struct untraced_threads *threads, uint64_t pointer)
{
    if (threads->by_pointer.count + threads->by_own_tid.count > UNTRACED_MAX_THREADS)
        untraced_threads_release(threads);
    threads->by_pointer.value_size = sizeof(struct owner);
    threads->by_own_tid.value_size = sizeof(pid_t);
    return map_insert(&threads->by_pointer, pointer);
}

pid_t untraced_threads_find(struct untraced_threads *threads, const struct tracee *tracee,
                            uint64_t pointer, bool is_parked, uint64_t now)
{
    if (!pointer)
        return 0;
    if (now != threads->drain) {
        threads->prior_drain = threads->drain;
        threads->drain = now;
    }
    struct owner *owner = owner_of(threads, pointer);
    if (owner->tid == tracee_pid(tracee))
        return owner->tid; /* the main thread's block is never reused */
    if (owner->read_at != now) {
        pid_t own_tid = thread_control_find(pointer, read_memory, tracee).tid;
        if (own_tid != owner->own_tid)
            *owner = (struct owner){own_tid, .since = clock_now()};
        owner->read_at = now;
    }
    /* Calls are drained in order, and those of this drain were made after the prior one began. */
    if (is_parked)
        owner->since = 0;
    if (!owner->own_tid || owner->since > threads->prior_drain)
        return 0;
    if (!owner->tid)
        owner->tid = translate(threads, tracee_pid(tracee), owner->own_tid);
    return owner->tid;
}

void untraced_threads_release(struct untraced_threads *threads)
{
    map_clear(&threads->by_pointer);
    map_clear(&threads->by_own_tid);
}
