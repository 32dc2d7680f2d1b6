#include "session/threads/last_threads.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "session/threads/deadlocks.h"
#include "session/threads/description.h"
#include "session/threads/mutex.h"

/* The process keeps its memory and its ports while we read, and something may be waiting for them.
 */
#define LONGEST_UNWINDING (500 * MILLISECOND)

/* A single thread's own exit has the status 0. */
static bool is_violent(int wait_status, bool had_crash_signal)
{
    return WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) != SIGPIPE
                                    : had_crash_signal && WEXITSTATUS(wait_status) != 0;
}

static size_t count_living(const struct stop *stop)
{
    size_t count = 0;
    for (size_t i = 0; i < tracee_thread_count(stop->tracee); i++) {
        const struct thread *thread = tracee_thread_at(stop->tracee, i);
        count += thread == stop->thread ||
                 (thread_pid(thread) == thread_pid(stop->thread) && !thread_is_exiting(thread));
    }
    return count;
}

void last_threads_on_exit(struct last_threads *threads, struct probe *probe,
                          const struct stop *stop, bool had_crash_signal)
{
    static const struct stack NO_STACK;
    pid_t tid = thread_tid(stop->thread);
    if (!is_violent(stop->status, had_crash_signal))
        return;
    if (!threads->expected) {
        threads->expected = count_living(stop) + tracee_count_killed_unseen(stop->tracee);
        probe_read_mappings(probe, tid);
        threads->unwinds_until = clock_now() + LONGEST_UNWINDING;
    }
    bool has_time = !threads->list.count || clock_now() < threads->unwinds_until;
    struct unwind_request request = {UNWIND_STOPPED, tid, .most_restored = MUTEX_RESTORED_FRAMES};
    const struct stack *stack = has_time ? probe_unwind_thread(probe, &request) : &NO_STACK;
    VEC_PUSH(&threads->list, thread_describe_stopped(probe_address_space(probe), tid, stack, true));
}

static int by_tid(const void *left, const void *right)
{
    const struct recorded_thread *a = left, *b = right;
    return a->info.tid - b->info.tid;
}

recorded_threads last_threads_record(const struct last_threads *threads)
{
    recorded_threads copy = recorded_threads_copy(&threads->list);
    if (threads->expected) {
        qsort(copy.items, copy.count, sizeof *copy.items, by_tid);
        deadlocks_find(&copy, copy.count >= threads->expected);
    }
    return copy;
}

size_t last_threads_count_unread(const struct last_threads *threads)
{
    size_t read = 0;
    VEC_EACH (thread, &threads->list)
        read += thread->stack.depth > 0;
    return threads->expected - min_u64(read, threads->expected);
}

void last_threads_release(struct last_threads *threads)
{
    recorded_threads_release(&threads->list);
    *threads = (struct last_threads){0};
}
