#include "session/threads/still.h"

#include "arch/syscall_site.h"
#include "procfs/status.h"
#include "procfs/task.h"
#include "procfs/thread_name.h"

struct recorded_thread thread_describe_still(const struct address_space *space,
                                             struct unwinder *unwinder, pid_t tid,
                                             const struct registers *registers)
{
    struct frame_registers frame = registers_as_frame(registers);
    struct stack stack;
    unwinder_unwind(unwinder, &(struct unwind_request){UNWIND_STILL, tid, .registers = &frame},
                    &stack);
    return thread_describe(space, tid, registers, &stack);
}

struct recorded_thread thread_describe_unstopped(const struct address_space *space,
                                                 struct unwinder *unwinder, pid_t tid)
{
    struct status status = status_read(tid);
    struct recorded_thread thread = {.info.tid = tid};
    struct kernel_entry entry;
    if (status_is_alive(&status) && task_read_kernel_entry(tid, &entry)) {
        struct registers registers =
            syscall_site_registers(entry.syscall, entry.arguments, entry.sp, entry.pc);
        thread = thread_describe_still(space, unwinder, tid, &registers);
    }
    thread.info.own_tid = status.namespace_tid;
    thread.info.state =
        status_has_ended(&status) ? RUN_STATE_EXITED : run_state_of_letter(status.state);
    memcpy(thread.info.name, thread_name_read(tid).text, THREAD_NAME_MAX);
    return thread;
}
