#include "session/threads/description.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "arch/syscall_site.h"
#include "procfs/syscall_name.h"
#include "procfs/thread_name.h"
#include "session/threads/mutex.h"
#include "session/threads/waiting.h"
#include "target/thread_control.h"

static bool read_memory(const void *space, uint64_t address, void *bytes, size_t size)
{
    return address_space_read(space, address, bytes, size) >= 0;
}

/* glibc marks a mutex with the tid that it keeps in the thread's `struct pthread`. */
static pid_t read_own_tid(const struct address_space *space, const struct registers *registers)
{
    return thread_control_find(registers_thread_pointer(registers), read_memory, space).tid;
}

static void set_syscall(struct thread_info *thread, long number)
{
    const char *name = syscall_name(number);
    if (name)
        snprintf(thread->syscall, sizeof thread->syscall, "%s", name);
    else
        snprintf(thread->syscall, sizeof thread->syscall, "syscall %d", (int)number);
}

/* A timed wait that any earlier stop has interrupted goes on as restart_syscall, with the same
 * arguments. Only the code that made the call still has its number. */
static long original_syscall(const struct address_space *space, const struct registers *registers)
{
    static const long RESTARTED[] = {
        SYS_futex,
        SYS_nanosleep,
        SYS_clock_nanosleep,
#ifdef SYS_poll
        SYS_poll,
#endif
    };
    uint8_t code[SYSCALL_SITE_BYTES];
    long number = registers_syscall(registers);
    if (number != SYS_restart_syscall ||
        address_space_read(space, registers_pc(registers) - sizeof code, code, sizeof code) < 0)
        return number;
    long original = syscall_site_number(code, RESTARTED, COUNT_OF(RESTARTED));
    return original < 0 ? number : original;
}

static bool may_be_futex(long number)
{
    return number == SYS_futex || number == SYS_restart_syscall;
}

static void describe_wait(struct thread_info *thread, const struct address_space *space,
                          const struct registers *registers, const struct stack *stack)
{
    long number = original_syscall(space, registers);
    struct mutex_wait wait = {0};
    if (may_be_futex(number))
        wait = mutex_wait_find(space, registers, stack);
    thread->state = RUN_STATE_SLEEPING;
    set_syscall(thread, wait.mutex ? SYS_futex : number);
    if (!wait.mutex)
        return;
    thread->awaited_mutex = wait.mutex;
    thread->mutex_owner = wait.owner;
    thread->owner_place = wait.is_shared ? OWNER_UNLISTED : OWNER_GONE;
    thread->has_timeout = wait.has_timeout;
}

static struct recorded_thread describe(const struct address_space *space, pid_t tid,
                                       const struct registers *registers, const struct stack *stack,
                                       bool is_killed)
{
    struct thread_info thread = {tid, read_own_tid(space, registers), .state = RUN_STATE_RUNNING};
    if (is_killed ? waiting_lasted_until_kill(registers) : waiting_was_interrupted(registers))
        describe_wait(&thread, space, registers, stack);
    return (struct recorded_thread){thread, stack_trace_copy(stack_trace_of(stack))};
}

struct recorded_thread thread_describe(const struct address_space *space, pid_t tid,
                                       const struct registers *registers, const struct stack *stack)
{
    return describe(space, tid, registers, stack, false);
}

/* A killed thread's futex call may have ended with a result, and it runs no signal handler. */
static bool read_registers(pid_t tid, bool is_killed, struct registers *registers)
{
    if (registers_read(tid, registers) < 0)
        return false;
    registers_recover_syscall(tid, registers);
    if (is_killed && may_be_futex(registers_syscall(registers)))
        registers_recover_first_argument(tid, registers);
    return true;
}

struct recorded_thread thread_describe_stopped(const struct address_space *space, pid_t tid,
                                               const struct stack *stack, bool is_killed)
{
    struct registers registers;
    struct recorded_thread thread =
        read_registers(tid, is_killed, &registers)
            ? describe(space, tid, &registers, stack, is_killed)
            : (struct recorded_thread){{.tid = tid}, stack_trace_copy(stack_trace_of(stack))};
    memcpy(thread.info.name, thread_name_read(tid).text, THREAD_NAME_MAX);
    return thread;
}
