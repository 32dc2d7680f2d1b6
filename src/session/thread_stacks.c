#include "session/thread_stacks.h"

#include <errno.h>

#include "base/clock.h"
#include "base/map.h"
#include "procfs/access.h"
#include "procfs/process.h"
#include "procfs/status.h"
#include "procfs/task.h"
#include "procfs/thread_name.h"
#include "ptrace/pause.h"
#include "session/threads/deadlocks.h"
#include "session/threads/still.h"
#include "symbols/dwarf/debug_frame.h"
#include "target/process_reader.h"

/* How long the stop waits for all threads: long enough for one that is short of CPU time, unless a
 * thread is already known to wait where no stop reaches it. */
#define PATIENCE SECOND
#define PATIENCE_WITH_STUCK_THREAD (2 * MILLISECOND)

/* What a ptrace stop would hide, or would be the longer for reading. */
struct before_stop {
    enum run_state state;
    struct thread_name name;
};

struct reading {
    pid_t pid;
    struct reader *reader;
    struct address_space *space;
    struct unwinder *unwinder;
    struct map before; /* by tid */
    bool has_stuck_thread, has_rescanned;
    recorded_threads *threads;
    size_t unstopped; /* threads that run the process's code, and whose stacks are not whole */
};

/* A module's index of its CFI is built on first use, which must not be during the stop. */
static void load_modules(struct reading *reading)
{
    address_space_read_mappings(reading->space, reading->reader->tid);
    address_space_update_modules(reading->space);
    VEC_EACH (module, address_space_modules(reading->space)) {
        struct elf_fde fde;
        if (!(*module)->elf)
            continue;
        elf_file_find_fde((*module)->elf, (*module)->code.start - (*module)->bias, &fde);
        debug_frame_prefetch(*module);
    }
}

static void look_before_stop(struct reading *reading)
{
    id_list tids = {0};
    if (procfs_threads(reading->pid, &tids) < 0)
        tids.count = 0; /* the stop will say why */
    VEC_EACH (tid, &tids) {
        struct before_stop *before = map_insert(&reading->before, (uint64_t)*tid);
        before->name = thread_name_read(*tid);
        before->state = run_state_of_letter(status_read(*tid).state);
        reading->has_stuck_thread |= before->state == RUN_STATE_UNINTERRUPTIBLE;
    }
    VEC_FREE(&tids);
}

/* The process may have loaded a library since its modules were read. */
static void unwind_stopped(struct reading *reading, pid_t tid, struct stack *stack)
{
    struct unwind_request request = {UNWIND_STOPPED, .tid = tid};
    unwinder_unwind(reading->unwinder, &request, stack);
    if ((!stack->has_unknown_code && !stack->truncated) || reading->has_rescanned)
        return;
    reading->has_rescanned = true;
    address_space_read_mappings(reading->space, tid);
    address_space_update_modules(reading->space);
    unwinder_unwind(reading->unwinder, &request, stack);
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

static struct recorded_thread read_thread(struct reading *reading, pid_t tid)
{
    struct registers registers;
    if (registers_read(tid, &registers) < 0) {
        struct recorded_thread thread =
            thread_describe_unstopped(reading->space, reading->unwinder, tid);
        reading->unstopped += (thread.stack.truncated || !thread.stack.depth) &&
                              thread.info.state != RUN_STATE_EXITED && !task_is_kernel_worker(tid);
        return thread;
    }
    struct stack stack;
    unwind_stopped(reading, tid, &stack);
    const struct before_stop *before = map_find(&reading->before, (uint64_t)tid);
    if (!before)
        return thread_describe_stopped(reading->space, tid, &stack);
    struct recorded_thread thread = thread_describe(reading->space, tid, &registers, &stack);
    memcpy(thread.info.name, before->name.text, THREAD_NAME_MAX);
    thread.info.state = state_before_stop(before->state, &thread.info, &registers);
    return thread;
}

/* The reader belongs to the address space that the modules were read from. */
static bool has_same_memory(struct reading *reading)
{
    char byte;
    reader_read(reading->reader, 0, &byte, 1);
    return !reading->reader->is_gone;
}

/* /proc also lists the threads that the tracee lacks, such as a main thread that has exited. */
static void read_held_threads(void *context, const struct tracee *tracee)
{
    (void)tracee;
    struct reading *reading = context;
    id_list tids = {0};
    if (has_same_memory(reading) && procfs_threads(reading->pid, &tids) == 0) {
        VEC_EACH (tid, &tids)
            VEC_PUSH(reading->threads, read_thread(reading, *tid));
    }
    VEC_FREE(&tids);
}

static int read_in_stop(struct reading *reading, struct warnings *warnings, struct failure *why)
{
    struct pause *pause;
    int result = pause_begin((struct pause_request){reading->pid, read_held_threads, reading,
                                                    .patience = reading->has_stuck_thread
                                                                    ? PATIENCE_WITH_STUCK_THREAD
                                                                    : PATIENCE},
                             &pause, why);
    if (pause_end(pause).has_cut_call_short)
        warnings_add(warnings, SHORT_CALL_WARNING);
    if (result == 0 && !reading->threads->count)
        return fail(why, ESRCH, "it has ended, or has called exec");
    if (reading->unstopped)
        warnings_add(warnings,
                     "%zu of the threads of %d did not stop, so their stacks are not whole",
                     reading->unstopped, reading->pid);
    return result;
}

static void warn_of_unreadable(const struct address_space *space, struct warnings *warnings)
{
    VEC_EACH (module, address_space_modules(space)) {
        if ((*module)->read_error)
            warnings_add(warnings, "cannot read %s, so stacks may end in it: %s", (*module)->path,
                         (*module)->read_error);
    }
}

int thread_stacks_read(pid_t pid, struct module_store *store, recorded_threads *threads,
                       struct warnings *warnings, struct failure *why)
{
    struct reading reading = {pid, .before = MAP_OF(struct before_stop), .threads = threads};
    pid_t tid = procfs_live_thread(pid);
    int result = process_reader_open(pid, tid ? tid : pid, &reading.reader);
    if (result < 0)
        return access_explain_reading("/proc", pid, -result, why);
    reading.space = address_space_create(store);
    reading.unwinder = unwinder_create(reading.space, NULL, NULL);
    address_space_use_handle(reading.space, process_reader_handle(reading.reader));
    load_modules(&reading);
    look_before_stop(&reading);
    result = read_in_stop(&reading, warnings, why);
    deadlocks_find(threads, true);
    warn_of_unreadable(reading.space, warnings);
    map_clear(&reading.before);
    unwinder_destroy(reading.unwinder);
    address_space_destroy(reading.space);
    reader_destroy(reading.reader);
    return result;
}
