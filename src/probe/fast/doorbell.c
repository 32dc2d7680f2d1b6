#include "probe/fast/doorbell.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/wakeup.h"
#include "procfs/task_limit.h"

/* The limit on tasks allows one doorbell thread for each this many, and at least one. */
#define TASKS_PER_THREAD 32
#define TASK_LIMIT_LIFETIME SECOND

/* A thread can wait on one futex only. It reads its other doorbells this often. */
#define SCAN_INTERVAL (2 * MILLISECOND)

/* So many threads with no doorbell stay, for the gates of the next children. */
#define MAX_IDLE_THREADS 4

/* Lies DOORBELL_PREFIX_SIZE before its gate's shared memory. */
struct doorbell {
    struct robust_list entry;
    struct listener *listener; /* or NULL */
    uint32_t last_seen;
};

/* A doorbell thread. The kernel reads its list without the lock when we die, so each change to the
 * list is a single store. */
struct listener {
    struct listener *next;
    pthread_t thread;
    int wakeup;
    pthread_mutex_t lock;
    pthread_cond_t changed, has_work;
    struct robust_list_head doorbells;
    size_t count;
    bool must_end;
    struct doorbell *awaited; /* the one whose futex the thread is using, or NULL */
    pid_t tid;                /* 0 until it has started; -1 if it has no robust list */
};

/* These belong to the whole process, as the limit does. */
static struct listener *listeners;
static uint64_t task_limit, task_limit_expiry;

static struct doorbell *doorbell_of(struct gate_shared *shared)
{
    return (struct doorbell *)((char *)shared - DOORBELL_PREFIX_SIZE);
}

static struct gate_shared *gate_of(struct doorbell *doorbell)
{
    return (struct gate_shared *)((char *)doorbell + DOORBELL_PREFIX_SIZE);
}

/* Wakes the tracing thread if any doorbell has rung. Returns the one to wait on next: one that has
 * just rung, or else `previous` if it is still there. */
static struct doorbell *scan(struct listener *listener, const struct doorbell *previous)
{
    struct robust_list *head = &listener->doorbells.list;
    struct doorbell *rung = NULL, *quiet = (struct doorbell *)head->next;
    for (struct robust_list *entry = head->next; entry != head; entry = entry->next) {
        struct doorbell *doorbell = (struct doorbell *)entry;
        uint32_t rings = gate_of(doorbell)->doorbell;
        if (rings != doorbell->last_seen)
            rung = doorbell;
        else if (doorbell == previous)
            quiet = doorbell;
        doorbell->last_seen = rings;
    }
    if (rung)
        wakeup_send(listener->wakeup);
    return rung ? rung : quiet;
}

static void *listen_for_rings(void *context)
{
    struct listener *listener = context;
    const struct timespec interval = clock_timespec(SCAN_INTERVAL);
    bool is_robust =
        syscall(SYS_set_robust_list, &listener->doorbells, sizeof listener->doorbells) == 0;
    pthread_mutex_lock(&listener->lock);
    listener->tid = is_robust ? gettid() : -1;
    while (!listener->must_end) {
        if (!listener->count) {
            listener->awaited = NULL;
            pthread_cond_signal(&listener->changed);
            pthread_cond_wait(&listener->has_work, &listener->lock);
            continue;
        }
        struct doorbell *doorbell = listener->awaited = scan(listener, listener->awaited);
        const struct timespec *timeout = listener->count > 1 ? &interval : NULL;
        pthread_cond_signal(&listener->changed);
        pthread_mutex_unlock(&listener->lock);
        syscall(SYS_futex, &gate_of(doorbell)->doorbell, FUTEX_WAIT, doorbell->last_seen, timeout);
        pthread_mutex_lock(&listener->lock);
    }
    pthread_mutex_unlock(&listener->lock);
    syscall(SYS_set_robust_list, NULL, sizeof listener->doorbells);
    return NULL;
}

static void ring(struct doorbell *doorbell)
{
    gate_of(doorbell)->doorbell++;
    syscall(SYS_futex, &gate_of(doorbell)->doorbell, FUTEX_WAKE, INT_MAX);
}

static void add_doorbell(struct listener *listener, struct doorbell *doorbell, int wakeup)
{
    pthread_mutex_lock(&listener->lock);
    listener->wakeup = wakeup;
    *doorbell =
        (struct doorbell){{listener->doorbells.list.next}, listener, gate_of(doorbell)->doorbell};
    atomic_thread_fence(memory_order_release);
    listener->doorbells.list.next = &doorbell->entry;
    listener->count++;
    if (listener->awaited)
        ring(listener->awaited); /* its wait may have no timeout */
    pthread_mutex_unlock(&listener->lock);
    pthread_cond_signal(&listener->has_work);
}

/* Returns 0 or an errno. */
static int start_listener(struct doorbell *first, int wakeup)
{
    struct listener *listener = xzalloc(1, sizeof *listener);
    listener->doorbells.list.next = &listener->doorbells.list;
    listener->doorbells.futex_offset = DOORBELL_PREFIX_SIZE + offsetof(struct gate_shared, owner);
    pthread_mutex_init(&listener->lock, NULL);
    pthread_cond_init(&listener->changed, NULL);
    pthread_cond_init(&listener->has_work, NULL);
    add_doorbell(listener, first, wakeup);
    int error = pthread_create(&listener->thread, NULL, listen_for_rings, listener);
    if (error) {
        first->listener = NULL;
        free(listener);
        return error;
    }
    pthread_mutex_lock(&listener->lock);
    while (!listener->tid)
        pthread_cond_wait(&listener->changed, &listener->lock);
    pthread_mutex_unlock(&listener->lock);
    listener->next = listeners;
    listeners = listener;
    return 0;
}

static void end_listener(struct listener *listener)
{
    struct listener **link = &listeners;
    while (*link != listener)
        link = &(*link)->next;
    *link = listener->next;
    pthread_mutex_lock(&listener->lock);
    listener->must_end = true;
    pthread_mutex_unlock(&listener->lock);
    pthread_cond_signal(&listener->has_work);
    pthread_join(listener->thread, NULL);
    free(listener);
}

static bool has_used_share_of_tasks(void)
{
    if (clock_now() >= task_limit_expiry) {
        task_limit = task_limit_read();
        task_limit_expiry = clock_now() + TASK_LIMIT_LIFETIME;
    }
    uint64_t threads = 0;
    for (const struct listener *listener = listeners; listener; listener = listener->next)
        threads++;
    return threads >= task_limit / TASKS_PER_THREAD;
}

static size_t count_idle_listeners(void)
{
    size_t count = 0;
    for (const struct listener *listener = listeners; listener; listener = listener->next)
        count += !listener->count;
    return count;
}

/* An idle one; or else the fullest that can take another, so that few threads have to scan; or
 * NULL. The kernel marks only ROBUST_LIST_LIMIT futexes of a thread. */
static struct listener *listener_to_share(void)
{
    struct listener *best = NULL;
    for (struct listener *listener = listeners; listener; listener = listener->next) {
        if (!listener->count)
            return listener;
        if (listener->count < ROBUST_LIST_LIMIT && (!best || listener->count > best->count))
            best = listener;
    }
    return best;
}

int doorbell_connect(struct gate_shared *shared, int wakeup, struct failure *why)
{
    struct doorbell *doorbell = doorbell_of(shared);
    struct listener *existing = listener_to_share();
    bool shares = existing && (!existing->count || has_used_share_of_tasks());
    int error = shares ? EAGAIN : start_listener(doorbell, wakeup);
    if (error && !existing) {
        errno = error;
        return fail_errno(why, "cannot start a thread");
    }
    if (error)
        add_doorbell(existing, doorbell, wakeup);
    if (doorbell->listener->tid < 0)
        return fail(why, ENOSYS, "this kernel has no robust futexes");
    shared->owner = (uint32_t)doorbell->listener->tid;
    return 0;
}

void doorbell_disconnect(struct gate_shared *shared)
{
    struct doorbell *doorbell = doorbell_of(shared);
    struct listener *listener = doorbell->listener;
    if (!listener)
        return;
    pthread_mutex_lock(&listener->lock);
    struct robust_list *before = &listener->doorbells.list;
    while (before->next != &doorbell->entry)
        before = before->next;
    before->next = doorbell->entry.next;
    listener->count--;
    /* The target can write to the futex, and so undo a ring. */
    while (listener->awaited == doorbell) {
        struct timespec deadline = clock_timespec(clock_now() + SCAN_INTERVAL);
        ring(doorbell);
        pthread_cond_clockwait(&listener->changed, &listener->lock, CLOCK_MONOTONIC, &deadline);
    }
    pthread_mutex_unlock(&listener->lock);
    doorbell->listener = NULL;
    if (!listener->count && count_idle_listeners() > MAX_IDLE_THREADS)
        end_listener(listener);
}
