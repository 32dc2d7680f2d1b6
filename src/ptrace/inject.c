#include "ptrace/inject.h"

#include <errno.h>
#include <linux/rseq.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "procfs/memory.h"
#include "procfs/status.h"
#include "ptrace/dispatch.h"
#include "ptrace/internal.h"

#define SYSCALL_TIMEOUT (5 * SECOND)

/* SIGSYS stays unblocked. If the kernel raised it for one of our calls while it was blocked, it
 * would reset the process's handler. */
#define MASK_DURING_CALLS (~SIGNAL_BIT(SIGSYS))

/* The error of a thread that sleeps where none of our calls can: in cgroup v2's freezer. */
#define FROZEN (-EHOSTDOWN)

struct injection {
    struct tracee *tracee; /* NULL unless an injection is under way */
    pid_t tid;
    struct patch_log *log;
    size_t patches_before;
    uint64_t stub;
    struct registers saved_registers;
    uint64_t signal_mask;
    int fd;            /* the descriptor that we opened in the process, or -1 */
    bool has_set_mask; /* to MASK_DURING_CALLS */
    bool was_diverted; /* the last call raised SIGSYS instead */
    int error;         /* why we have lost control of the thread, or 0 */
};

struct injection *injection_create(void)
{
    return xzalloc(1, sizeof(struct injection));
}

void injection_destroy(struct injection *injection)
{
    free(injection);
}

bool injection_is_under_way(const struct injection *injection)
{
    return injection->tracee != NULL;
}

pid_t injection_tid(const struct injection *injection)
{
    return injection->tid;
}

int injection_fd(const struct injection *injection)
{
    return injection->fd;
}

/* Picks a held thread, preferably the main one. Threads of a CLONE_VM child are avoided, because
 * the child has its own descriptor table. */
static struct thread *choose_thread(const struct tracee *tracee)
{
    struct thread *chosen = NULL;
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == THREAD_HELD && !(*thread)->is_frozen &&
            (!chosen || chosen->pid != tracee->pid || (*thread)->tid == tracee->pid))
            chosen = *thread;
    }
    return chosen;
}

/* If the thread was stopped inside an rseq critical section, moves its saved pc to the abort
 * handler. The kernel would not do so itself, because the thread next resumes in our stub. */
static void abort_rseq(pid_t tid, struct registers *registers)
{
    /* PTRACE_GET_RSEQ_CONFIGURATION and its result, which the headers of Debian 11 lack. */
    enum {
        GET_RSEQ_CONFIGURATION = 0x420f
    };
    struct {
        uint64_t rseq_abi_pointer;
        uint32_t rseq_abi_size, signature, flags, padding;
    } area;
    uint64_t address;
    struct rseq_cs section;
    if (ptrace((int)GET_RSEQ_CONFIGURATION, tid, sizeof area, &area) > 0 && area.rseq_abi_pointer &&
        memory_read(tid, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &address,
                    sizeof address) == 0 &&
        address && memory_read(tid, address, &section, sizeof section) == 0 &&
        registers_pc(registers) - section.start_ip < section.post_commit_offset)
        registers_set_pc(registers, section.abort_ip);
}

static int set_mask(pid_t tid, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) < 0 ? -errno : 0;
}

static int fail_as_frozen(int error, struct failure *why)
{
    return remedy(why, fail(why, error, "it is frozen, as a paused container is"),
                  "Thaw it first.");
}

int inject_begin(struct injection *injection, struct tracee *tracee, struct patch_log *log,
                 uint64_t stub, const char *name, struct failure *why)
{
    const struct thread *thread = choose_thread(tracee);
    if (!thread)
        return fail_as_frozen(EBUSY, why);
    pid_t tid = thread->tid;
    *injection = (struct injection){NULL, tid, log, patch_log_count(log), stub, .fd = -1};
    if (registers_read(tid, &injection->saved_registers) < 0 ||
        ptrace(PTRACE_GETSIGMASK, tid, sizeof injection->signal_mask, &injection->signal_mask) < 0)
        return fail_errno(why, "cannot read the state of thread %d", tid);
    abort_rseq(tid, &injection->saved_registers);

    uint8_t bytes[STUB_SIZE];
    stub_build(name, &injection->saved_registers, injection->signal_mask, bytes);
    int result = patch_apply(log, tracee, stub, bytes, sizeof bytes, why);
    injection->tracee = result == 0 ? tracee : NULL;
    return result;
}

/* Returns the status of the thread's next stop, or -errno. */
static int next_stop(const struct thread *thread)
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
            status_read(tid).state == 'S')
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
        dispatch_fail_call(injection->tid, &signal,
                           (struct range){injection->stub, injection->stub + STUB_SIZE}))
        return true;
    set_mask(injection->tid, ~UINT64_C(0));
    injection->has_set_mask = false;
    return false;
}

/* Resumes the thread until its next system call stop or diverted call, or with `to_pause` until a
 * PTRACE_EVENT_STOP. */
static int run_to_stop(struct injection *injection, bool to_pause)
{
    struct thread *thread = thread_find(injection->tracee->tracer, injection->tid);
    for (int signal = 0; !injection->error;) {
        if (to_pause)
            thread_interrupt(thread);
        ptrace(PTRACE_SYSCALL, thread->tid, 0, signal);
        int status = next_stop(thread);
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

/* A call that a seccomp filter traps seems to return its own number, and SIGSYS follows. */
static bool is_trapped_by_seccomp(pid_t tid, const struct registers *registers)
{
    return (long)registers_result(registers) == registers_syscall(registers) &&
           (status_read(tid).pending_signals & SIGNAL_BIT(SIGSYS));
}

static int run_one_call(struct injection *injection, struct registers *after)
{
    injection->was_diverted = false;
    for (int stops = 0; stops < 2 && !injection->was_diverted; stops++) /* the entry and the exit */
        run_to_stop(injection, false);
    if (!injection->error)
        injection->error = registers_read(injection->tid, after);
    if (!injection->error && is_trapped_by_seccomp(injection->tid, after) &&
        run_to_stop(injection, false) == 0)
        injection->error = registers_read(injection->tid, after);
    return injection->error;
}

long inject_call(struct injection *injection, struct stub_call call)
{
    pid_t tid = injection->tid;
    struct registers registers = injection->saved_registers;
    call.fd = injection->fd;
    stub_prepare(injection->stub, &call, &registers);
    if (!injection->error)
        injection->error = registers_write(tid, &registers);
    /* Block signals until the thread's registers are restored. Any that arrive meanwhile are
     * then delivered as they would have been without us. */
    if (!injection->error && !injection->has_set_mask)
        injection->error = set_mask(tid, MASK_DURING_CALLS);
    injection->has_set_mask = true;

    if (run_one_call(injection, &registers) < 0)
        return injection->error;
    long result = injection->was_diverted ? INJECT_DIVERTED : (long)registers_result(&registers);
    if (call.opens && result >= 0)
        injection->fd = (int)result;
    return result;
}

/* The kernel restarts an interrupted system call only on its signal-delivery path, so the thread
 * must be in a PTRACE_INTERRUPT stop, which is on that path. */
static int restore_state(const struct injection *injection)
{
    thread_consume_report(injection->tid);
    int result = set_mask(injection->tid, injection->signal_mask);
    return result < 0 ? result : registers_write(injection->tid, &injection->saved_registers);
}

static int restore_thread(struct injection *injection, struct registers *now)
{
    while (!injection->error && !stub_has_closed(injection->stub, registers_pc(now)))
        run_one_call(injection, now);
    return run_to_stop(injection, true) < 0 ? injection->error : restore_state(injection);
}

/* A frozen thread still stops for an interrupt. It can be put back unless it has opened our
 * descriptor, which only the stub can close. */
static int restore_frozen_thread(const struct injection *injection, struct thread *thread)
{
    thread->is_frozen = true;
    thread_interrupt(thread);
    struct registers now;
    int status = next_stop(thread);
    if (injection->fd >= 0 || status >> 8 != PTRACE_EVENT_STOP ||
        registers_read(thread->tid, &now) < 0 || registers_syscall(&now) >= 0)
        return FROZEN;
    thread->group_stopped = (status & 0xff) != SIGTRAP;
    return restore_state(injection);
}

int inject_end(struct injection *injection, struct failure *why)
{
    struct tracee *tracee = injection->tracee;
    struct thread *thread = thread_find(tracee->tracer, injection->tid);
    struct registers now;
    int result = thread ? injection->error : -ESRCH;
    bool frozen = result == FROZEN;
    if (result == 0)
        result = registers_read(injection->tid, &now);
    if (frozen)
        result = restore_frozen_thread(injection, thread);
    else if (result == 0 && registers_pc(&now) - injection->stub < STUB_SIZE)
        result = restore_thread(injection, &now);
    injection->tracee = NULL;
    if (result == 0) {
        result = patch_undo(injection->log, tracee, injection->patches_before, why);
        patch_log_truncate(injection->log, injection->patches_before);
        return result == 0 && frozen ? fail_as_frozen(EAGAIN, why) : result;
    }

    /* Leave the stub in place: the thread may still run it, and restore its own state that way. */
    patch_log_truncate(injection->log, injection->patches_before);
    if (thread)
        thread_set_state(thread, THREAD_RUNNING);
    if (result == FROZEN || frozen)
        return fail_as_frozen(EBUSY, why);
    return fail(why, -result, "thread %d did not finish a system call of ours: %s", injection->tid,
                strerror(-result));
}
