#include "ptrace/unseized.h"

#include "procfs/process.h"
#include "ptrace/internal.h"

/* Fewer threads than these are held so briefly that their order does not matter. */
#define MANY_THREADS 256

/* A thread is idle if it is asleep, and has woken at most twice as often as the mean of those. */
static void mark_idle(unseized_threads *threads, pid_t pid)
{
    uint64_t asleep = 0, switches = 0;
    VEC_EACH (thread, threads) {
        if (thread->switches != UINT64_MAX) {
            asleep++;
            switches += thread->switches;
        }
    }
    if (asleep < MANY_THREADS)
        return;
    VEC_EACH (thread, threads)
        thread->is_idle = thread->tid != pid && thread->switches <= 2 * switches / asleep;
}

/* Counting many threads is quicker than listing them. */
static bool has_all(const struct tracee *tracee, pid_t pid)
{
    size_t count = tracee->threads.count;
    return count >= MANY_THREADS && tracee->in_state[THREAD_HELD] == count && pid == tracee->pid &&
           !tracee->sharers && status_read(pid).threads == count;
}

int unseized_list(const struct tracee *tracee, pid_t pid, unseized_threads *threads)
{
    if (has_all(tracee, pid))
        return 0;
    id_list tids = {0};
    int result = procfs_threads(pid, &tids);
    VEC_EACH (tid, &tids) {
        if (thread_find(tracee->tracer, *tid))
            continue;
        struct status status = status_read(*tid);
        if (!task_is_kernel_worker(*tid, &status))
            VEC_PUSH(threads, {*tid, status.state == 'S' ? status.voluntary_switches : UINT64_MAX,
                               .seccomp = seccomp_state_of(&status)});
    }
    VEC_FREE(&tids);
    mark_idle(threads, pid);
    return result;
}
