/* The structs behind tracer.h, for this folder alone. */
#pragma once

#include "arch/registers.h"
#include "base/map.h"
#include "base/vec.h"
#include "procfs/task.h"
#include "ptrace/reports.h"
#include "ptrace/restart.h"
#include "ptrace/seccomp.h"
#include "ptrace/settled.h"
#include "ptrace/tracer.h"
#include "ptrace/untraced.h"
#include "ptrace/waits.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)

enum thread_state {
    THREAD_RUNNING, /* or in a stop that we have not handled; in a held tracee, see sleepers.h */
    THREAD_HELD,
    THREAD_IN_VFORK, /* blocked until its vfork child, which we trace, calls exec or exits */
    THREAD_EXITING,
    THREAD_STATES,
};

/* What need not be asked again while a thread stays held. All zeros is nothing. */
struct held_facts {
    uint64_t pc, sp;
    struct range frameless; /* a part of its stack with no signal frame */
    bool lacks_dispatch;    /* see dispatch.h */
    bool was_picked;        /* to make our system calls, and has not begun to */
};

struct thread {
    pid_t tid, pid;
    struct tracee *tracee; /* NULL until its parent reports the clone or fork */
    size_t index;          /* in the tracee's threads */
    enum thread_state state;
    bool group_stopped;
    bool is_unwanted;        /* a vfork child that is detached at its first stop */
    bool has_untraced_child; /* it waits in vfork for such a child */
    bool is_frozen;          /* it did not run when it was resumed to make a system call for us */
    bool newborn;            /* created by a traced thread, and has not run yet */
    uint64_t first_sp;       /* its initial stack pointer; 0 if we did not see it created */
    uint64_t pointer, generation;
    struct thread *next_with_pointer;
    struct tracee *forked; /* the child of its STOP_FORK, until it is resumed from that stop */
    pid_t creator;
    bool is_vfork_child;
    bool is_idle; /* as in unseized.h: a hold stops it first, and releases it last */
    struct held_facts held;
    bool is_just_seized; /* it has not been let run from a pause since */
    struct seccomp_state seccomp_at_seize;
    struct kernel_entry kernel_entry; /* where a hold found it asleep; else all zeros */
    struct thread_signals signals;
    int init_fault; /* the signal of its stop, if that was intercepted: see init_faults.h */
    struct restart restart;
    struct settled settled;
    bool must_step;
    bool is_timed;               /* it is among the tracer's `timed` */
    unsigned times_found_asleep; /* in a row, at ignored signals */
    unsigned polls_left;         /* not 0 while it is expected to report */
    TAILQ_ENTRY(thread) among_expected;
};

enum tracee_mode {
    TRACEE_RUNS,
    TRACEE_HOLDING,
    TRACEE_BACKING_OFF, /* a hold failed, and the threads run until it is tried again */
    TRACEE_HELD,        /* STOP_HELD was reported */
    TRACEE_DETACHING,
    TRACEE_UNTRACED, /* released by a hands-off tracer; a thread that still stops is detached */
};

/* The times of a hold, which may take several attempts. */
struct hold {
    uint64_t first_stop, last_progress; /* in this attempt */
    uint64_t timeout;                   /* of this attempt, from its last progress */
    uint64_t stopped_in_all;            /* how long the earlier attempts kept threads stopped */
    uint64_t due;                       /* the next look at the threads, or the next attempt */
    uint64_t earliest;   /* the next attempt, if `slow_thread` stops before it is due */
    uint64_t exec_check; /* the next look for an exec by a thread that is not seized yet */
    size_t spared;       /* busy threads that run on until the idle ones have stopped */
    pid_t slow_thread;
    bool has_lapsed; /* the threads have run between two attempts */
    bool must_seize; /* it began while the tracee was untraced, and has yet to seize a thread */
};

struct tracee {
    struct tracer *tracer;
    pid_t pid;
    pid_t namespace_pid; /* as the process sees it; 0 until that is needed */
    struct memory_handle memory;
    VEC(struct thread *) threads;
    struct map by_pointer; /* the first struct thread * with each thread pointer */
    size_t in_state[THREAD_STATES];
    size_t sharers; /* the threads of other processes, traced or not */
    uint64_t generation;
    enum tracee_mode mode;
    bool all_seized;
    bool has_unlisted_children; /* CLONE_VM children must be looked for, after the threads */
    int seize_error;            /* why some thread could not be seized, or 0 */
    bool has_lost_access;       /* STOP_ACCESS_LOST was reported */
    bool may_have_missed_exit_stop;
    size_t killed_unseen;        /* as in tracee_count_killed_unseen() */
    uint8_t signal_checks[NSIG]; /* how often each was checked by group_exit_follows_signal() */
    struct hold hold;
    struct untraced untraced;
};

/* A thread that was detached in order to die of `signal`. */
struct init_death {
    struct tracee *tracee;
    pid_t pid, tid;
    int signal;
};

struct tracer {
    struct map threads; /* by tid */
    VEC(struct tracee *) tracees;
    struct tracer_settings settings;
    bool leaving;          /* every tracee is being held in order to be detached */
    bool rescuing;         /* we have crashed: see tracer_is_rescuing() */
    uint64_t next_timeout; /* no restarted system call times out before this */
    VEC(pid_t) timed;      /* the threads that may be in such a call */
    VEC(struct init_death) init_deaths;
    bool has_cut_call_short;
    bool all_run; /* every tracee is known to have threads, and to be in TRACEE_RUNS */
    struct reports reports;
    struct waits waits;
};

/* A thread in that state, or NULL. */
struct thread *tracee_thread(const struct tracee *tracee, enum thread_state state);

/* As tracee_live_tid(), but only a thread that we trace. */
pid_t tracee_traced_tid(const struct tracee *tracee);

/* Whether each thread is detached at its next stop. */
static inline bool tracee_is_let_go(const struct tracee *tracee)
{
    return tracee->mode == TRACEE_DETACHING || tracee->mode == TRACEE_UNTRACED;
}

struct tracee *tracee_create(struct tracer *tracer, pid_t pid);

/* The pid of the tracee's process, as that sees it. */
pid_t tracee_namespace_pid(struct tracee *tracee);

void tracee_set_mode(struct tracee *tracee, enum tracee_mode mode);

static inline struct thread *thread_find(const struct tracer *tracer, pid_t tid)
{
    struct thread **thread = map_find(&tracer->threads, (uint64_t)tid);
    return thread ? *thread : NULL;
}

struct thread *thread_create(struct tracer *tracer, pid_t tid);
void thread_join(struct thread *thread, struct tracee *tracee, pid_t pid);
void thread_move_to(struct thread *thread, size_t index);
void thread_destroy(struct tracer *tracer, struct thread *thread);
void thread_set_state(struct thread *thread, enum thread_state state);
void thread_set_untraced_child(struct thread *thread, bool has_one);

/* As registers_read(), and notes the thread pointer. */
MUST_CHECK int thread_read_registers(struct thread *thread, struct registers *registers);

/* Seizes the threads that are not ours yet. Returns how many, or -errno. After -EAGAIN, handle the
 * pending reports and call it again. */
int tracee_seize_new_threads(struct tracee *tracee);

/* The tracee's process has left it, so there is nothing more to seize or to poll for. */
void tracee_expect_no_threads(struct tracee *tracee);

/* Whether a hold is under way that may have to seize more threads. Threads that are not seized send
 * no reports. */
bool tracee_is_being_seized(const struct tracee *tracee);

/* Call this only while the tracee's threads are being stopped. */
void tracee_forget_replaced_main_thread(struct tracee *tracee);

void thread_interrupt(struct thread *thread);

/* Resumes a thread from any stop but a group-stop. Unlike thread_resume(), it ignores holds. */
void thread_continue(struct thread *thread, int signal);

/* Takes a thread that is in a PTRACE_EVENT_STOP. */
void thread_unpause(struct thread *thread);

/* Detaches a stopped thread with no signal, and destroys it, unless it was killed meanwhile. */
void thread_detach(struct thread *thread);

/* Detaches every held thread, the idle ones last. */
void tracee_detach_held(struct tracee *tracee);

/* The thread stopped on its way back to user code, for `signal` or, if that is 0, for an
 * interrupt. Restarts its system call if need be, and recovers that in `registers`. */
void thread_restart_call(struct thread *thread, int signal, struct registers *registers);

/* The same for a stop at the entry or the exit of a system call. */
void thread_restart_at_syscall(struct thread *thread, const struct registers *registers);

static inline struct call_thread thread_as_caller(const struct thread *thread)
{
    return (struct call_thread){thread->pid, thread->tid, &thread->tracee->memory};
}

/* Call this first for any stop of a thread. */
void thread_reported(struct thread *thread);

/* The thread is in a PTRACE_EVENT_STOP: holds, detaches or resumes it. */
void thread_paused(struct thread *thread);

/* Advances a hold that is in progress. Returns true once, when every thread has stopped. */
bool tracee_check_hold(struct tracee *tracee, uint64_t now);

/* When tracee_check_hold() must next be called, even if no thread stops; or NEVER. */
uint64_t tracee_hold_due(const struct tracee *tracee);
