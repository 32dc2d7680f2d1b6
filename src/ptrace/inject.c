#include "ptrace/inject.h"

#include <errno.h>
#include <linux/rseq.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "procfs/memory.h"
#include "ptrace/internal.h"

#define SYSCALL_TIMEOUT (5 * SECOND)

struct injection {
    struct tracee *tracee; /* NULL unless an injection is under way */
    pid_t tid;
    struct patch_log *log;
    size_t patches_before;
    uint64_t stub;
    struct registers saved_registers;
    uint64_t signal_mask;
    int fd;    /* the descriptor that we opened in the process, or -1 */
    int error; /* why we have lost control of the thread, or 0 */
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
        if ((*thread)->state == THREAD_HELD &&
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

int inject_begin(struct injection *injection, struct tracee *tracee, struct patch_log *log,
                 uint64_t stub, const char *name, struct failure *why)
{
    pid_t tid = choose_thread(tracee)->tid;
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
static int next_stop(pid_t tid)
{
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
        sigtimedwait(&children, NULL, &pause);
    }
    return -ETIMEDOUT;
}

/* Resumes the thread until its next system call stop, or with `to_pause` until a
 * PTRACE_EVENT_STOP. */
static int run_to_stop(struct injection *injection, bool to_pause)
{
    struct thread *thread = thread_find(injection->tracee->tracer, injection->tid);
    for (int signal = 0; !injection->error;) {
        if (to_pause)
            ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
        ptrace(PTRACE_SYSCALL, thread->tid, 0, signal);
        int status = next_stop(thread->tid);
        bool paused = status >> 8 == PTRACE_EVENT_STOP;
        if (status < 0)
            injection->error = status;
        else if (paused)
            thread->group_stopped = (status & 0xff) != SIGTRAP;
        if (status >= 0 && (to_pause ? paused : status == SYSCALL_STOP))
            return 0;
        signal = paused || status == SYSCALL_STOP ? 0 : status; /* SIGSTOP cannot be blocked */
    }
    return injection->error;
}

static int run_one_call(struct injection *injection, struct registers *after)
{
    for (int stops = 0; stops < 2; stops++) /* the entry and the exit */
        run_to_stop(injection, false);
    if (!injection->error)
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
    /* Block all signals until the thread's registers are restored. Any that arrive meanwhile are
     * then delivered as they would have been without us. */
    if (!injection->error)
        injection->error = set_mask(tid, ~UINT64_C(0));

    if (run_one_call(injection, &registers) < 0)
        return injection->error;
    long result = (long)registers_result(&registers);
    if (call.opens && result >= 0)
        injection->fd = (int)result;
    return result;
}

static int restore_thread(struct injection *injection, struct registers *now)
{
    while (!injection->error && !stub_has_closed(injection->stub, registers_pc(now)))
        run_one_call(injection, now);
    /* The kernel restarts an interrupted system call only on its signal-delivery path, so restore
     * the registers at a PTRACE_INTERRUPT stop, which is on that path. */
    if (run_to_stop(injection, true) < 0)
        return injection->error;
    thread_consume_report(injection->tid);
    set_mask(injection->tid, injection->signal_mask);
    return registers_write(injection->tid, &injection->saved_registers);
}

int inject_end(struct injection *injection, struct failure *why)
{
    struct tracee *tracee = injection->tracee;
    struct thread *thread = thread_find(tracee->tracer, injection->tid);
    struct registers now;
    int result = thread ? injection->error : -ESRCH;
    if (result == 0)
        result = registers_read(injection->tid, &now);
    if (result == 0 && registers_pc(&now) - injection->stub < STUB_SIZE)
        result = restore_thread(injection, &now);
    injection->tracee = NULL;
    if (result == 0)
        return patch_undo(injection->log, tracee, injection->patches_before, why);

    /* Leave the stub in place: the thread may still run it, and restore its own state that way. */
    patch_log_truncate(injection->log, injection->patches_before);
    if (thread)
        thread_set_state(thread, THREAD_RUNNING);
    return fail(why, -result, "thread %d did not finish a system call of ours: %s", injection->tid,
                strerror(-result));
}
