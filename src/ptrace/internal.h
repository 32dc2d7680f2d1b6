/* The structs behind tracer.h, for this folder alone. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "ptrace/restart.h"
#include "ptrace/tracer.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)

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
    bool slow_to_stop; /* a hold is waiting for it */
    bool newborn;      /* it was born to a traced thread, and has not run yet */
    uint64_t first_sp; /* of such a thread; else 0 */
    struct thread_signals signals;
    struct restart restart;
};

enum tracee_mode {
    TRACEE_RUNS,
    TRACEE_HOLDING,
    TRACEE_AWAITS_SLOW, /* a hold that lets the others run until a slow thread has stopped */
    TRACEE_HELD,        /* STOP_HELD was reported */
    TRACEE_DETACHING,
};

struct tracee {
    struct tracer *tracer;
    pid_t pid;
    VEC(struct thread *) threads;
    size_t in_state[THREAD_STATES];
    enum tracee_mode mode;
    bool all_seized;
    uint64_t last_progress, hold_timeout;
};

struct tracer {
    struct map threads; /* by tid */
    VEC(struct tracee *) tracees;
    bool every_syscall;    /* stop at all of them: slow, but no EINTR can pass unseen */
    bool rescuing;         /* we have crashed, so avoid the allocator */
    uint64_t next_timeout; /* no restarted call is due before this */
    size_t scan_slot, stops_since_scan;
};

/* A thread in that state, or NULL. */
struct thread *tracee_thread(const struct tracee *tracee, enum thread_state state);

struct tracee *tracee_create(struct tracer *tracer, pid_t pid);

struct thread *thread_find(const struct tracer *tracer, pid_t tid);
struct thread *thread_create(struct tracer *tracer, pid_t tid);
void thread_join(struct thread *thread, struct tracee *tracee, pid_t pid);
void thread_destroy(struct tracer *tracer, struct thread *thread);
void thread_set_state(struct thread *thread, enum thread_state state);

bool thread_has_report(pid_t tid);

/* Takes the report of a stop, which was so far only looked at. */
void thread_consume_report(pid_t tid);

/* Seizes the threads that are not ours yet. Returns how many, or -errno. */
int tracee_seize_new_threads(struct tracee *tracee);

/* The thread is in a PTRACE_EVENT_STOP: holds, detaches or resumes it. */
void thread_paused(struct thread *thread);

/* Moves a hold along. True when it has just become complete. */
bool tracee_check_hold(struct tracee *tracee, uint64_t now);
