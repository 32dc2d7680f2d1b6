/* Decodes each wait status (a "report") once. */
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "procfs/memory.h"
#include "ptrace/group_exit.h"
#include "ptrace/ignored_signals.h"
#include "ptrace/init_deaths.h"
#include "ptrace/init_faults.h"
#include "ptrace/internal.h"
#include "ptrace/new_tasks.h"

static bool on_end(struct tracer *tracer, pid_t tid, struct stop *stop)
{
    *stop = (struct stop){.kind = STOP_END, .pid = tid};
    waitpid(tid, &stop->status, __WALL | WNOHANG);
    struct thread *thread = thread_find(tracer, tid);
    if (!thread)
        return true;

    struct tracee *tracee = stop->tracee = thread->tracee;
    stop->pid = thread->pid;
    if (tracee && thread->pid == tracee->pid && thread->state != THREAD_EXITING) {
        tracee->may_have_missed_exit_stop |= tracer->settings.has_traps;
        tracee->killed_unseen += WIFSIGNALED(stop->status);
    }
    thread_destroy(tracer, thread);
    if (!tracee || (tracee_is_let_go(tracee) && tid != stop->pid))
        return false;
    if (tid == tracee->pid) /* the main thread's end is reported last */
        tracee_expect_no_threads(tracee);
    VEC_EACH (other, &tracee->threads) {
        if ((*other)->pid == stop->pid)
            return false;
    }
    /* A thread that we have yet to seize may be alive, as it is if its exec ended this one. */
    int seized = tracee->all_seized || tid == stop->pid ? 0 : tracee_seize_new_threads(tracee);
    if (seized <= 0 && seized != -EAGAIN)
        return true;
    tracee_hold(tracee);
    return false;
}

/* A new task can stop before its parent reports the clone or fork. It stays stopped until the
 * parent's event tells us which tracee it belongs to. */
static void on_unknown_task(struct tracer *tracer, struct thread *thread, pid_t tid, int status)
{
    if (status >> 8 != PTRACE_EVENT_STOP) {
        ptrace(PTRACE_CONT, tid, 0, 0);
        return;
    }
    thread = thread ? thread : thread_create(tracer, tid);
    thread->group_stopped = (status & 0xff) != SIGTRAP;
    thread_set_state(thread, THREAD_HELD);
    if (thread_consume_report(tid)) { /* no parent's event will come to resume it */
        thread_set_state(thread, THREAD_RUNNING);
        ptrace(PTRACE_CONT, tid, 0, 0);
    }
}

static bool on_new_task(struct thread *thread, int event, struct stop *stop)
{
    unsigned long child;
    stop->kind = STOP_FORK;
    if (ptrace(PTRACE_GETEVENTMSG, thread->tid, 0, &child) < 0 ||
        thread_reports_exit_stop(thread->tid))
        return false; /* it was killed, and its exit stop finds the child */
    stop->child = new_task_adopt(thread, (pid_t)child, event == PTRACE_EVENT_VFORK);
    if (stop->child)
        return true;
    const struct thread *made = tracee_find_thread(thread->tracee, (pid_t)child);
    if (made && made->pid == thread->pid) {
        stop->kind = STOP_NEW_THREAD;
        return true;
    }
    thread_resume(thread, 0);
    return false;
}

static bool on_exit_stop(struct thread *thread, struct stop *stop)
{
    unsigned long status = 0;
    ptrace(PTRACE_GETEVENTMSG, thread->tid, 0, &status);
    stop->status = (int)status;
    thread->restart = (struct restart){0};
    thread_set_state(thread, THREAD_EXITING);
    stop->child = new_task_adopt_unreported(thread);
    stop->kind = stop->child ? STOP_FORK : STOP_THREAD_EXIT;
    return true;
}

/* A thread that is killed before we detach it reaches a real exit stop, and ends as any other. */
static bool on_init_fault(struct thread *thread, int event, struct stop *stop)
{
    bool was_reported = thread->state == THREAD_EXITING;
    if (event == PTRACE_EVENT_EXIT)
        thread->init_fault = 0;
    if (was_reported) {
        thread_resume(thread, 0);
        return false;
    }
    if (event == PTRACE_EVENT_EXIT)
        return on_exit_stop(thread, stop);
    thread_set_state(thread, THREAD_EXITING);
    stop->kind = STOP_THREAD_EXIT;
    stop->status = thread->init_fault;
    return true;
}

static void remember_signal(struct thread *thread, const siginfo_t *signal)
{
    thread->signals.previous = thread->signals.last;
    int number = thread->signals.last = signal->si_signo;
    thread->signals.last_was_fault =
        signal->si_code > 0 && signal->si_code != SI_KERNEL &&
        (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE);
    if (thread->signals.last_was_fault) {
        thread->signals.last_fault = number;
        thread->signals.fault_address = (uint64_t)signal->si_addr;
    }
}

static bool on_signal(struct thread *thread, int number, struct stop *stop)
{
    stop->kind = STOP_SIGNAL;
    thread->must_step = false;
    if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &stop->signal) < 0) {
        if (errno == ESRCH)
            return false;
        stop->signal = (siginfo_t){.si_signo = number, .si_code = SI_KERNEL};
    }
    if (stop->signal.si_code >> 8 == PTRACE_EVENT_EXIT && thread_reports_exit_stop(thread->tid))
        return false; /* it was killed since its report */
    remember_signal(thread, &stop->signal);
    struct registers registers;
    bool is_breakpoint = stop->signal.si_signo == SIGTRAP && stop->signal.si_code > 0;
    if (!is_breakpoint && thread_read_registers(thread, &registers) == 0) {
        thread_restart_call(thread, number, &registers);
        ignored_signal_interrupt_others(thread, &stop->signal, &registers);
    }
    return true;
}

/* Traps rely on PTRACE_PEEKDATA, which fails once the process has changed its user or has made
 * itself non-dumpable. Either takes a system call, so checking at each one finds the loss before
 * the process can fork a child whose traps we could never remove. */
static bool has_just_lost_access(const struct thread *thread, const struct registers *registers)
{
    struct tracee *tracee = thread->tracee;
    if (!tracee->tracer->settings.has_traps || tracee->has_lost_access)
        return false;
    uint64_t code = align_down(registers_pc(registers) - 1, sizeof(long));
    errno = 0;
    ptrace(PTRACE_PEEKTEXT, thread->tid, code, 0);
    char byte;
    tracee->has_lost_access = errno == EIO && memory_read(thread->tid, code, &byte, 1) == -EPERM;
    return tracee->has_lost_access;
}

static bool on_syscall(struct thread *thread, struct stop *stop)
{
    struct registers registers;
    bool kills_others = false;
    if (registers_read(thread->tid, &registers) == 0) {
        kills_others =
            registers_syscall(&registers) == SYS_exit_group && thread->tracee->threads.count > 1;
        thread_restart_at_syscall(thread, &registers);
        stop->kind = STOP_ACCESS_LOST;
        if (has_just_lost_access(thread, &registers))
            return true;
    }
    thread_resume(thread, 0);
    if (kills_others)
        group_exit_await(thread->tracee->tracer, thread->tid);
    return false;
}

static bool decode(struct tracer *tracer, const siginfo_t *report, struct stop *stop)
{
    pid_t tid = report->si_pid;
    int status = report->si_status, event = status >> 8;
    if (report->si_code != CLD_TRAPPED && report->si_code != CLD_STOPPED)
        return on_end(tracer, tid, stop);
    if (event == PTRACE_EVENT_EXEC)
        return new_task_exec(tracer, tid, stop);

    struct thread *thread = thread_find(tracer, tid);
    if (!thread || !thread->tracee) {
        on_unknown_task(tracer, thread, tid, status);
        return false;
    }
    *stop = (struct stop){.tracee = thread->tracee, .thread = thread};
    if (init_fault_is_pending(thread))
        return on_init_fault(thread, event, stop);
    thread_reported(thread);
    switch (event) {
    case PTRACE_EVENT_STOP:
        thread->group_stopped = (status & 0xff) != SIGTRAP;
        thread_paused(thread);
        return false;
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
        return on_new_task(thread, event, stop);
    case PTRACE_EVENT_EXIT:
        return on_exit_stop(thread, stop);
    case 0:
        return status == SYSCALL_STOP ? on_syscall(thread, stop) : on_signal(thread, status, stop);
    default:
        thread_resume(thread, 0);
        return false;
    }
}

static void expire_timeouts(struct tracer *tracer, uint64_t now)
{
    if (now < tracer->next_timeout)
        return;
    tracer->next_timeout = NEVER;
    for (size_t i = tracer->timed.count; i-- > 0;) {
        struct thread *thread = thread_find(tracer, tracer->timed.items[i]);
        uint64_t deadline = thread ? restart_deadline(&thread->restart) : NEVER;
        if (deadline > now && deadline != NEVER) {
            tracer->next_timeout = min_u64(tracer->next_timeout, deadline);
            continue;
        }
        VEC_SWAP_OUT(&tracer->timed, i);
        if (thread)
            thread->is_timed = false;
        if (deadline <= now)
            thread_interrupt(thread);
    }
}

static bool check_tracees(struct tracer *tracer, uint64_t now, struct stop *stop)
{
    if (tracer->all_run)
        return false;
    bool all_run = true;
    VEC_EACH (tracee, &tracer->tracees) {
        if (untraced_poll(*tracee, now, stop)) {
            tracee_detach(stop->tracee);
            return true;
        }
        bool held = tracee_check_hold(*tracee, now);
        if (held || ((*tracee)->threads.count == 0 && !tracee_is_being_seized(*tracee) &&
                     !(*tracee)->untraced.is_polled)) {
            *stop = (struct stop){.kind = held ? STOP_HELD : STOP_GONE, .tracee = *tracee};
            if (held)
                tracer->waits.stop_began = now;
            return true;
        }
        all_run &= (*tracee)->mode == TRACEE_RUNS;
    }
    tracer->all_run = all_run;
    return false;
}

bool tracer_next(struct tracer *tracer, struct stop *stop)
{
    if (init_deaths_await(tracer, stop))
        return true;
    uint64_t now = clock_now();
    expire_timeouts(tracer, now);
    if (check_tracees(tracer, now, stop))
        return true;
    siginfo_t report;
    if (!reports_peek(tracer, now, &report))
        return false;
    /* The stops at system calls that follow an attach are a part of it, unless there are traps. */
    if (report.si_code == CLD_TRAPPED &&
        (report.si_status != SYSCALL_STOP || tracer->settings.has_traps))
        tracer->waits.stop_began = now;
    if (!decode(tracer, &report, stop))
        stop->kind = STOP_HANDLED;
    return true;
}

uint64_t tracer_deadline(const struct tracer *tracer)
{
    if (tracer->init_deaths.count)
        return 0;
    uint64_t deadline = min_u64(tracer->next_timeout, tracer->reports.sweep_due);
    if (tracer->all_run)
        return deadline;
    VEC_EACH (tracee, &tracer->tracees)
        deadline = min_u64(deadline, min_u64(tracee_hold_due(*tracee), untraced_due(*tracee)));
    return deadline;
}
