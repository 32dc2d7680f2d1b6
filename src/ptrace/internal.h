/* The structs behind tracer.h, for this folder alone. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "ptrace/restart.h"
#include "ptrace/tracer.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)

enum thread_state {
    THREAD_RUNNING, /* or in a stop that we have not handled yet */
    THREAD_HELD,
    THREAD_IN_VFORK, /* blocked until its vfork child calls exec or exits */
    THREAD_EXITING,
    THREAD_STATES,
};

struct thread {
    pid_t tid, pid;
    struct tracee *tracee; /* NULL until its parent reports the clone or fork */
    enum thread_state state;
    bool group_stopped;
    bool slow_to_stop; /* it was still running when a hold timed out */
    bool newborn;      /* created by a traced thread, and has not run yet */
    uint64_t first_sp; /* its initial stack pointer; 0 if we did not see it created */
    struct thread_signals signals;
    struct restart restart;
};

enum tracee_mode {
    TRACEE_RUNS,
    TRACEE_HOLDING,
    TRACEE_AWAITS_SLOW, /* a hold timed out; the others run until a slow thread stops */
    TRACEE_HELD,        /* STOP_HELD was reported */
    TRACEE_DETACHING,
};

struct tracee {
    struct tracer *tracer;
    pid_t pid;
    struct memory_handle memory;
    VEC(struct thread *) threads;
    size_t in_state[THREAD_STATES];
    enum tracee_mode mode;
    bool all_seized;
    uint64_t last_progress, hold_timeout;
};

struct tracer {
    struct map threads; /* by tid */
    VEC(struct tracee *) tracees;
    bool every_syscall;    /* stop at every system call: slow, but no EINTR is missed */
    bool rescuing;         /* we have crashed, so avoid the allocator */
    uint64_t next_timeout; /* no restarted system call times out before this */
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

/* Consumes the wait status of a stop that so far was only peeked at with WNOWAIT. */
void thread_consume_report(pid_t tid);

/* Seizes the threads that are not ours yet. Returns how many, or -errno. */
int tracee_seize_new_threads(struct tracee *tracee);

/* The thread is in a PTRACE_EVENT_STOP: holds, detaches or resumes it. */
void thread_paused(struct thread *thread);

/* Advances a hold that is in progress. Returns true once, when every thread has stopped. */
bool tracee_check_hold(struct tracee *tracee, uint64_t now);
