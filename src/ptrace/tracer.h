/* Follows the threads of traced processes through their stops.
 *
 * What needs no decision is answered in here: new threads, job control, broken system calls.
 * The rest comes out of tracer_next(). A thread may be killed at any time, so ESRCH from ptrace is
 * never an error: its end is reported in due course. */
#pragma once

#include <signal.h>

#include "base/failure.h"
#include "base/map.h"
#include "procfs/maps.h"
#include "procfs/process.h"
#include "ptrace/restart.h"

enum thread_state {
    THREAD_RUNNING, /* or in a stop that we have yet to answer */
    THREAD_HELD,
    THREAD_IN_VFORK, /* runs no code until its child lets it */
    THREAD_EXITING,
    THREAD_STATES,
};

struct thread {
    pid_t tid, pid;
    struct tracee *tracee; /* NULL until its parent reports its birth */
    enum thread_state state;
    bool group_stopped;
    bool slow;                   /* a hold is waiting for it */
    bool newborn;                /* it was born to a traced thread, and has not run yet */
    uint64_t first_sp;           /* of such a thread; else 0 */
    int last_signal, last_fault; /* that it got, and that it caused at `fault_address` */
    bool last_was_fault;
    uint64_t fault_address;
    struct restart restart;
};

enum tracee_mode {
    TRACEE_RUNS,
    TRACEE_HOLDING,
    TRACEE_WAITS, /* a hold that lets the others run until a slow thread has stopped */
    TRACEE_HELD,  /* STOP_HELD was reported */
    TRACEE_DETACHING,
};

/* One address space: a process, and any children that share its memory. */
struct tracee {
    struct tracer *tracer;
    pid_t pid;
    void *owner; /* the caller's own */
    VEC(struct thread *) threads;
    size_t in_state[THREAD_STATES];
    enum tracee_mode mode;
    bool all_seized;
    uint64_t last_progress, patience;
    struct maps maps;
    bool maps_current;
};

struct tracer {
    struct map threads; /* by tid */
    VEC(struct tracee *) tracees;
    bool every_syscall;    /* stop at all of them: slow, but no EINTR can pass unseen */
    bool rescuing;         /* we have crashed, so avoid the allocator */
    uint64_t next_timeout; /* no restarted call is due before this */
    size_t turn, unfair_stops;
};

enum stop_kind {
    STOP_ANSWERED,    /* it needed no decision */
    STOP_SIGNAL,      /* `thread` is about to get `signal`; resume it */
    STOP_THREAD_EXIT, /* `thread` is about to end with `status`, and its memory is there; resume it
                       */
    STOP_FORK,        /* `thread` made `child`, which is being held; resume it */
    STOP_EXEC,        /* a process left `tracee` for `child`, which is being held */
    STOP_HELD,        /* no thread of `tracee` runs; release or detach it */
    STOP_GONE,        /* `tracee` has no threads left; call tracee_destroy() */
    STOP_END,         /* process `pid`, traced or our own child, ended with wait status `status` */
};

struct stop {
    enum stop_kind kind;
    struct tracee *tracee, *child;
    struct thread *thread;
    siginfo_t signal;
    pid_t pid;
    int status;
};

struct tracer *tracer_create(bool every_syscall);
void tracer_destroy(struct tracer *tracer);

/* Traces every thread of a process, and stops none. Returns 0 or the -errno of PTRACE_SEIZE, after
 * which any tracee that it made must still be held and detached. */
MUST_CHECK int tracer_seize(struct tracer *tracer, pid_t pid, struct tracee **tracee);

/* Whether we trace that thread, though it may not have reported yet. */
bool tracer_has(pid_t tid);

/* Does not block. When it returns false, wait for SIGCHLD or for tracer_deadline(). */
bool tracer_next(struct tracer *tracer, struct stop *stop);
uint64_t tracer_deadline(const struct tracer *tracer);

/* After a crash of ours at any point: finds out again which threads are stopped. */
void tracer_rescue(struct tracer *tracer);

/* Answers a stop, passing on `signal` unless it is 0. */
void thread_resume(struct thread *thread, int signal);

/* Starts to stop every thread. STOP_HELD follows. */
void tracee_hold(struct tracee *tracee);
void tracee_release(struct tracee *tracee);

/* Lets a held tracee go for good. STOP_GONE follows. */
void tracee_detach(struct tracee *tracee);

void tracee_destroy(struct tracee *tracee);

/* A thread in that state, or NULL. */
struct thread *tracee_thread(const struct tracee *tracee, enum thread_state state);

/* A thread through which memory and /proc can be read, or 0. */
pid_t tracee_live_tid(const struct tracee *tracee);

/* The mappings now, read at most once in a hold. Empty if they cannot be read. */
const struct maps *tracee_maps(struct tracee *tracee);
