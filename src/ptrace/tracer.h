/* Follows the threads of traced processes through their ptrace stops.
 *
 * Stops that need no decision are handled internally: new threads, job control, interrupted system
 * calls. The rest are returned by tracer_next(). A thread may be killed at any time, so ESRCH from
 * ptrace is never an error: the thread's exit is reported later. */
#pragma once

#include <signal.h>

#include <sys/types.h>

#include "procfs/memory_handle.h"

/* The tracer holds all that we trace. A tracee is one address space: a process, and any children
 * that share its memory. */
struct tracer;
struct tracee;
struct thread;

enum stop_kind {
    STOP_HANDLED,     /* the stop was handled internally */
    STOP_SIGNAL,      /* `thread` is about to get `signal`; resume it */
    STOP_THREAD_EXIT, /* `thread` exits with `status`; its memory is still mapped; resume it */
    STOP_FORK, /* `thread` made `child`, which is being held; resume it. It may be reported twice */
    STOP_EXEC, /* a process of `tracee` called exec and is now `child`, which is being held */
    STOP_HELD, /* no thread of `tracee` runs; release or detach it */
    STOP_GONE, /* `tracee` has no threads left; call tracee_destroy() */
    STOP_END,  /* process `pid`, traced or our own child, ended with wait status `status` */
};

struct stop {
    enum stop_kind kind;
    struct tracee *tracee, *child;
    struct thread *thread;
    siginfo_t signal;
    pid_t pid;
    int status;
};

/* With `every_syscall`, threads stop at all system calls: slow, but no EINTR can pass unseen. */
struct tracer *tracer_create(bool every_syscall);
void tracer_destroy(struct tracer *tracer);

/* Traces every thread of a process, and stops none. Returns 0 or the -errno of PTRACE_SEIZE, after
 * which any tracee that it made must still be held and detached. */
MUST_CHECK int tracer_seize(struct tracer *tracer, pid_t pid, struct tracee **tracee);

size_t tracer_tracee_count(const struct tracer *tracer);
struct tracee *tracer_tracee_at(const struct tracer *tracer, size_t index);

/* Whether we trace that thread, though it may not have reported yet. */
bool tracer_is_tracing(pid_t tid);

/* Does not block. When it returns false, wait for SIGCHLD or for tracer_deadline(). */
bool tracer_next(struct tracer *tracer, struct stop *stop);
uint64_t tracer_deadline(const struct tracer *tracer);

/* For the crash handler, which may have interrupted us anywhere: asks the kernel which threads are
 * stopped, and starts to hold every tracee. */
void tracer_rescue(struct tracer *tracer);

/* True after tracer_rescue(). Our heap may be corrupt, so callers should avoid the allocator. */
bool tracer_is_rescuing(const struct tracer *tracer);

/* Resumes a stopped thread, delivering `signal` unless it is 0. */
void thread_resume(struct thread *thread, int signal);

/* Starts to stop every thread. STOP_HELD follows. */
void tracee_hold(struct tracee *tracee);
void tracer_hold_all(struct tracer *tracer);
void tracee_release(struct tracee *tracee);

/* Detaches from every thread of a held tracee. STOP_GONE follows. */
void tracee_detach(struct tracee *tracee);

void tracee_destroy(struct tracee *tracee);

pid_t tracee_pid(const struct tracee *tracee);
const struct tracer *tracee_tracer(const struct tracee *tracee);

/* It lasts as long as the tracee. */
const struct memory_handle *tracee_memory(const struct tracee *tracee);

size_t tracee_thread_count(const struct tracee *tracee);
const struct thread *tracee_thread_at(const struct tracee *tracee, size_t index);

/* False from the start of a hold until its release, and while it is being detached. */
bool tracee_is_running(const struct tracee *tracee);

/* A thread through which memory and /proc can be read, or 0. */
pid_t tracee_live_tid(const struct tracee *tracee);

pid_t thread_tid(const struct thread *thread);

/* The process that the thread belongs to. */
pid_t thread_pid(const struct thread *thread);

/* The stack pointer that the thread was created with; 0 if it is older than the attach. */
uint64_t thread_first_sp(const struct thread *thread);

struct thread_signals {
    int last;       /* the last signal that the thread got, or 0 */
    int last_fault; /* the last one that it caused itself, at `fault_address`; or 0 */
    bool last_was_fault;
    uint64_t fault_address;
};

struct thread_signals thread_signals(const struct thread *thread);
