#include "session/threads/thread_reader.h"

#include <sys/syscall.h>

#include "arch/syscall_site.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "procfs/task.h"
#include "procfs/thread_name.h"
#include "session/threads/deadlocks.h"
#include "session/threads/mutex.h"

struct before_stop {
    enum run_state state;
    struct thread_name name;
};

static bool waits_for_new_task(pid_t tid)
{
    struct kernel_entry entry;
    return task_read_kernel_entry(tid, &entry) &&
           (task_is_made_by(entry.syscall) || entry.syscall == SYS_execve ||
            entry.syscall == SYS_execveat);
}

void thread_reader_look(struct thread_reader *reader)
{
    id_list tids = {0};
    if (procfs_threads(reader->pid, &tids) < 0)
        tids.count = 0;
    map_clear(&reader->before);
    reader->before = MAP_OF(struct before_stop);
    reader->has_uninterruptible = reader->would_delay_hold = false;
    VEC_EACH (tid, &tids) {
        struct before_stop *before = map_insert(&reader->before, (uint64_t)*tid);
        before->name = thread_name_read(*tid);
        before->state = run_state_of_letter(status_read(*tid).state);
        if (before->state != RUN_STATE_UNINTERRUPTIBLE)
            continue;
        reader->has_uninterruptible = true;
        reader->would_delay_hold |= waits_for_new_task(*tid);
    }
    VEC_FREE(&tids);
}

struct recorded_thread thread_reader_read_still(const struct thread_reader *reader, pid_t tid,
                                                const struct registers *registers)
{
    struct frame_registers frame = registers_as_frame(registers);
    struct unwind_request request = {UNWIND_STILL, tid, .registers = &frame};
    return thread_describe(reader->space, tid, registers,
                           reader->unwind(reader->context, &request));
}

static struct recorded_thread read_unstopped(const struct thread_reader *reader, pid_t tid)
{
    struct status status = status_read(tid);
    struct recorded_thread thread = {.info.tid = tid};
    struct kernel_entry entry;
    if (status_is_alive(&status) && task_read_kernel_entry(tid, &entry)) {
        struct registers registers =
            syscall_site_registers(entry.syscall, entry.arguments, entry.sp, entry.pc);
        thread = thread_reader_read_still(reader, tid, &registers);
        /* /proc gives no link register, and its 0 looks like the end of a stack. */
        thread.stack.truncated |= thread.stack.depth == 1;
    }
    thread.info.own_tid = status.namespace_tid;
    thread.info.state = task_is_exiting(tid) ? RUN_STATE_EXITED : run_state_of_letter(status.state);
    memcpy(thread.info.name, thread_name_read(tid).text, THREAD_NAME_MAX);
    return thread;
}

/* The registers tell running from sleeping at the very moment of the stop. They do not show job
 * control, or a wait that ended with a result, such as one for a disk. */
static enum run_state state_before_stop(enum run_state in_proc, const struct thread_info *thread,
                                        const struct registers *registers)
{
    bool was_waiting = in_proc == RUN_STATE_SLEEPING || in_proc == RUN_STATE_UNINTERRUPTIBLE;
    return in_proc == RUN_STATE_STOPPED || (was_waiting && registers_syscall(registers) >= 0)
               ? in_proc
               : thread->state;
}

static struct recorded_thread read_stopped(const struct thread_reader *reader, pid_t tid,
                                           const struct registers *registers)
{
    const struct stack *stack = reader->unwind(
        reader->context,
        &(struct unwind_request){UNWIND_STOPPED, tid, .most_restored = MUTEX_RESTORED_FRAMES});
    const struct before_stop *before = map_find(&reader->before, (uint64_t)tid);
    if (!before)
        return thread_describe_stopped(reader->space, tid, stack, false);
    struct recorded_thread thread = thread_describe(reader->space, tid, registers, stack);
    memcpy(thread.info.name, before->name.text, THREAD_NAME_MAX);
    thread.info.state = state_before_stop(before->state, &thread.info, registers);
    return thread;
}

static bool is_kernel_worker(pid_t tid)
{
    struct status status = status_read(tid);
    return task_is_kernel_worker(tid, &status);
}

/* /proc also lists the threads that a tracer does not see, such as a main thread that has exited.
 */
void thread_reader_read_all(const struct thread_reader *reader, recorded_threads *threads,
                            struct warnings *warnings)
{
    id_list tids = {0};
    size_t partial = 0;
    if (procfs_threads(reader->pid, &tids) < 0)
        tids.count = 0;
    VEC_EACH (tid, &tids) {
        struct registers registers;
        bool is_stopped = registers_read(*tid, &registers) == 0;
        if (!is_stopped && *tid != reader->pid && task_is_exiting(*tid))
            continue;
        if (is_stopped)
            registers_recover_syscall(*tid, &registers);
        struct recorded_thread *thread =
            VEC_PUSH(threads, is_stopped ? read_stopped(reader, *tid, &registers)
                                         : read_unstopped(reader, *tid));
        partial += !is_stopped && (thread->stack.truncated || !thread->stack.depth) &&
                   thread->info.state != RUN_STATE_EXITED && !is_kernel_worker(*tid);
    }
    VEC_FREE(&tids);
    deadlocks_find(threads, true);
    if (partial)
        warnings_add(warnings,
                     "%zu of the threads of %d could not be stopped, so their stacks are not whole",
                     partial, reader->pid);
}

void thread_reader_release(struct thread_reader *reader)
{
    map_clear(&reader->before);
}
