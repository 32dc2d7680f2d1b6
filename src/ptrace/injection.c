#include "ptrace/injection.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "procfs/status.h"
#include "procfs/task.h"
#include "ptrace/dispatch.h"

#define SYSCALL_TIMEOUT (5 * SECOND)

int injection_set_mask(const struct injection *injection, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, injection->tid, sizeof mask, &mask) < 0 ? -errno : 0;
}

/* A thread in a wait that our interrupt is about to end shows as sleeping too, for as long as it is
 * preempted. Reading its system call waits until it has run on, or truly sleeps. */
static bool is_asleep(pid_t tid)
{
    if (status_read(tid).state != 'S')
        return false;
    task_read_kernel_entry(tid, &(struct kernel_entry){0});
    return status_read(tid).state == 'S';
}

int injection_next_stop(const struct thread *thread)
{
    pid_t tid = thread->tid;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    const struct timespec pause = clock_timespec(10 * MILLISECOND);
    for (uint64_t deadline = clock_now() + SYSCALL_TIMEOUT; clock_now() < deadline;) {
        siginfo_t report = {0};
        if (waitid(P_PID, (id_t)tid, &report, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
            return -ESRCH;
        if (report.si_pid)
            return report.si_code != CLD_TRAPPED || report.si_status >> 8 == PTRACE_EVENT_EXIT
                       ? -ESRCH
                       : report.si_status;
        if (sigtimedwait(&children, NULL, &pause) < 0 && !thread->tracee->tracer->rescuing &&
            is_asleep(tid))
            return FROZEN;
    }
    return -ETIMEDOUT;
}

/* Whether a SIGSYS stands for one of our calls. Any other is blocked now, so that the kernel queues
 * it again when it is passed on. */
static bool is_diverted_call(struct injection *injection)
{
    siginfo_t signal;
    if (ptrace(PTRACE_GETSIGINFO, injection->tid, 0, &signal) == 0 &&
        dispatch_fail_call(injection->tid, &signal, injection->stub))
        return true;
    injection_set_mask(injection, ~UINT64_C(0));
    injection->has_set_mask = false;
    return false;
}

enum destination {
    NEXT_CALL,    /* a system call stop, or a diverted call */
    SKIPPED_CALL, /* the entry of a call, which the kernel will not make */
    PAUSE,
};

static int run_to_stop(struct injection *injection, enum destination destination)
{
    bool to_pause = destination == PAUSE;
    struct thread *thread = thread_find(injection->tracee->tracer, injection->tid);
    for (int signal = 0; !injection->error;) {
        if (to_pause)
            thread_interrupt(thread);
        ptrace(destination == SKIPPED_CALL ? PTRACE_SYSEMU : PTRACE_SYSCALL, thread->tid, 0,
               signal);
        int status = injection_next_stop(thread);
        bool paused = status >> 8 == PTRACE_EVENT_STOP;
        injection->was_diverted = status == SIGSYS && is_diverted_call(injection);
        bool at_call = status == SYSCALL_STOP || injection->was_diverted;
        if (status < 0)
            injection->error = status;
        else if (paused)
            thread->group_stopped = (status & 0xff) != SIGTRAP;
        if (status >= 0 && (to_pause ? paused : at_call))
            return 0;
        signal = paused || at_call ? 0 : status; /* SIGSTOP cannot be blocked */
    }
    return injection->error;
}

/* A call that a seccomp filter traps seems to return, and SIGSYS follows. */
static bool is_trapped_by_seccomp(pid_t tid, const struct registers *registers)
{
    return registers_show_call_undone(tid, registers) &&
           (status_read(tid).pending_signals & SIGNAL_BIT(SIGSYS));
}

int injection_run_call(struct injection *injection, struct registers *after)
{
    injection->was_diverted = false;
    for (int stops = 0; stops < 2 && !injection->was_diverted; stops++) /* the entry and the exit */
        run_to_stop(injection, NEXT_CALL);
    if (!injection->error)
        injection->error = registers_read(injection->tid, after);
    if (!injection->error && is_trapped_by_seccomp(injection->tid, after) &&
        run_to_stop(injection, NEXT_CALL) == 0)
        injection->error = registers_read(injection->tid, after);
    return injection->error;
}

int injection_run_to_pause(struct injection *injection)
{
    return run_to_stop(injection, PAUSE);
}

/* Lets a rewound call be entered again, and interrupts it at once. Its exit stop shows the result
 * that the kernel had settled, which is put in `outcome`. A signal may come first: the thread then
 * pauses before any of its handler has run. Returns the status of the last stop, or -errno. */
static int interrupt_call_again(struct thread *thread, uint64_t *outcome)
{
    for (int signal = 0;;) {
        thread->settled.sees_exits = true;
        ptrace(PTRACE_SYSCALL, thread->tid, 0, signal);
        struct registers registers;
        int status = injection_next_stop(thread);
        if (status < 0 || registers_read(thread->tid, &registers) < 0)
            return status < 0 ? status : -ESRCH;
        bool paused = status >> 8 == PTRACE_EVENT_STOP;
        signal = paused || status == SYSCALL_STOP ? 0 : status;
        if (status == SYSCALL_STOP) {
            thread_restart_at_syscall(thread, &registers);
            *outcome = registers_entering_syscall(&registers) ? 0 : registers_result(&registers);
        } else {
            thread_restart_call(thread, signal, &registers);
        }
        if (paused)
            return status;
        thread_interrupt(thread);
    }
}

/* A frozen thread still stops for an interrupt. */
static int learn_outcome(struct thread *thread, uint64_t *outcome)
{
    int status = interrupt_call_again(thread, outcome), error = status < 0 ? status : 0;
    if (error == FROZEN) {
        thread->is_frozen = true;
        thread_interrupt(thread);
        status = injection_next_stop(thread);
    }
    if (status >> 8 == PTRACE_EVENT_STOP) {
        thread->group_stopped = (status & 0xff) != SIGTRAP;
        thread_consume_report(thread->tid);
    } else {
        thread_set_state(thread, THREAD_RUNNING);
        thread_interrupt(thread);
    }
    return error;
}

static bool is_rewound_wait(const struct thread *thread, struct registers *registers)
{
    settled_recover_call(thread, registers);
    return result_is_restart(registers_result(registers)) &&
           restart_knows_to_wait(registers_syscall(registers));
}

/* How a rewound call goes on is known only to the kernel's code that has stopped the thread, and is
 * lost once the thread runs our stub. It decides whether a signal handler ends the call, and
 * whether a time-out goes on or starts anew. */
int injection_read_registers(struct injection *injection, struct thread *thread,
                             struct registers *registers)
{
    enum {
        MOST_TRIES = 100 /* each of which a signal has spoiled */
    };
    uint64_t outcome = 0;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        int result = registers_read(injection->tid, registers);
        struct registers call = *registers;
        if (result < 0 || !CPU_FORGETS_SYSCALL || !is_rewound_wait(thread, &call))
            return result;
        if (thread->restart.active || result_is_restart(outcome)) {
            *registers = call;
            registers_set_result(registers,
                                 thread->restart.active ? (uint64_t)-ERESTARTNOHAND : outcome);
            return 0;
        }
        if ((result = learn_outcome(thread, &outcome)) < 0)
            return result;
    }
    return -ETIMEDOUT;
}

/* The kernel restarts a call with the first argument that it kept at the entry. So the stub enters
 * a call with that argument, which is skipped, and at its exit the thread's own call takes its
 * place. If we die before it is skipped, that call of the stub changes nothing. */
int injection_restore_call(struct injection *injection)
{
    struct registers registers = injection->saved.registers;
    struct stub_call call = {SYS_rt_sigprocmask,
                             {registers_syscall_argument(&registers, 1), 0, 0, sizeof(uint64_t)},
                             .fd = -1};
    stub_prepare(injection->stub.start, &call, &registers);
    if (!injection->error)
        injection->error = registers_write(injection->tid, &registers);
    if (run_to_stop(injection, SKIPPED_CALL) == 0 && run_to_stop(injection, NEXT_CALL) == 0)
        injection->error = injection_set_mask(injection, injection->saved.signal_mask);
    if (!injection->error)
        injection->error = registers_write_unsettled(injection->tid, &injection->saved.registers);
    if (run_to_stop(injection, PAUSE) == 0)
        thread_consume_report(injection->tid);
    return injection->error;
}
