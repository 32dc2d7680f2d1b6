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
    STOP_ACCESS_LOST, /* with traps, ptrace can no longer read `tracee`; resume `thread` */
    STOP_THREAD_EXIT, /* `thread` exits with `status`; its memory is still mapped; resume it */
    STOP_FORK, /* `thread` made `child`, which is being held; resume it. It may be reported twice */
    STOP_NEW_THREAD, /* `thread` has made another thread of its process; resume it */
    STOP_EXEC,       /* a process of `tracee` called exec and is now `child`, which is being held */
    STOP_HELD,       /* no thread can run the code of `tracee`; release or detach it */
    STOP_GONE,       /* `tracee` has no threads left; call tracee_destroy() */
    STOP_END,        /* process `pid`, traced or our own child, ended with wait status `status` */
};

struct stop {
    enum stop_kind kind;
    struct tracee *tracee, *child;
    struct thread *thread;
    siginfo_t signal;
    pid_t pid;
    int status;
};

struct tracer_settings {
    /* The tracees will have trap breakpoints, so whatever runs their code must be traced. Threads
     * then stop at all system calls too: that is slow, but no EINTR can pass unseen. */
    bool has_traps;

    /* Without this and without traps, a vfork child is detached before it runs. It can then gain
     * privileges from a set-uid program, or be traced by its parent. */
    bool follows_children;

    /* A tracee is traced only from the start of a hold to its release. An end in between is
     * reported late, with WAIT_STATUS_UNKNOWN. So is an exec, whose `child` is neither traced nor
     * held: hold it or detach it. Needs both settings above to be false. */
    bool is_hands_off;

    /* No hold will change any code, so none has to search for resume points. */
    bool only_reads;
};

struct tracer *tracer_create(struct tracer_settings settings);
void tracer_destroy(struct tracer *tracer);

/* Traces the threads of a process, and stops none. Those that an exec keeps from us, which may be
 * all, are seized by the first hold. Returns 0 or the -errno of PTRACE_SEIZE, after
 * which any tracee that it made must still be held and detached. */
MUST_CHECK int tracer_seize(struct tracer *tracer, pid_t pid, struct tracee **tracee);

/* The same for a process that waits for our word before its exec. On success it is traced. */
MUST_CHECK int tracer_seize_before_exec(struct tracer *tracer, pid_t pid);

size_t tracer_tracee_count(const struct tracer *tracer);
struct tracee *tracer_tracee_at(const struct tracer *tracer, size_t index);

/* Whether we trace that thread, though it may not have reported yet. It is true of a child of ours
 * too. */
bool tracer_is_tracing(pid_t tid);

/* Does not block. When it returns false, wait for SIGCHLD or for tracer_deadline(). */
bool tracer_next(struct tracer *tracer, struct stop *stop);
uint64_t tracer_deadline(const struct tracer *tracer);

/* Call this for a SIGCHLD: among many threads, its sender's stop is then found sooner. */
void tracer_note_child_signal(struct tracer *tracer, pid_t sender);

/* Whether tracing has made some blocking call return a short count: see short_calls.h. */
bool tracer_has_cut_call_short(const struct tracer *tracer);

#define SHORT_CALL_WARNING                                                                         \
    "being traced made a blocking write or receive return early, with a short count; "             \
    "a program that does not retry has lost the rest"

/* For the crash handler, which may have interrupted us anywhere: asks the kernel which threads are
 * stopped, and starts to hold every tracee. If the crash interrupted a STOP_FORK, puts that stop in
 * `unfinished` and returns true. The caller must handle it first: tracer_next() may report the
 * child as held, and only that stop tells whose breakpoints the child has. */
MUST_CHECK bool tracer_rescue(struct tracer *tracer, struct stop *unfinished);

/* True after tracer_rescue(). Our heap may be corrupt, so callers should avoid libraries that
 * allocate. Our own allocations come from base/reserve.h, which is small. */
bool tracer_is_rescuing(const struct tracer *tracer);

/* Resumes a stopped thread, delivering `signal` unless it is 0. */
void thread_resume(struct thread *thread, int signal);

/* From a STOP_SIGNAL, makes the thread run one instruction, and then get SIGTRAP with TRAP_TRACE.
 * Any other signal that comes first cancels that. */
void thread_step_once(const struct thread *thread);

/* In place of thread_resume() at a STOP_THREAD_EXIT: the thread stays there, and the process keeps
 * its memory, until tracer_resume_kept(), tracer_rescue() or our death. */
void thread_keep_in_exit_stop(const struct thread *thread);
void tracer_resume_kept(const struct tracer *tracer, pid_t tid);

/* Starts to stop every thread. STOP_HELD follows. At least one thread is then in a ptrace stop, and
 * any others wait in the kernel. While a thread is slow to stop, the rest are let run for nearly
 * all of the time. */
void tracee_hold(struct tracee *tracee);
void tracer_hold_all(struct tracer *tracer);

/* The same for the last time. From now on, STOP_HELD may come with no thread in a ptrace stop. */
void tracer_hold_all_to_leave(struct tracer *tracer);

void tracee_release(struct tracee *tracee);

/* Releases a held tracee, and holds it again after a pause. */
void tracee_hold_later(struct tracee *tracee);

/* Whether the hold that is under way has had to let the threads run again. */
bool tracee_hold_has_lapsed(const struct tracee *tracee);

/* The errno with which one of a held tracee's threads could not be seized, or 0. That thread runs
 * on, so no code may be changed. STOP_HELD may then come with no thread at all. */
int tracee_seize_error(const struct tracee *tracee);

/* Detaches from every thread of a held tracee: from one that waits in the kernel, when it comes
 * out. STOP_GONE follows the last. */
void tracee_detach(struct tracee *tracee);

void tracee_destroy(struct tracee *tracee);

pid_t tracee_pid(const struct tracee *tracee);
const struct tracer *tracee_tracer(const struct tracee *tracee);

/* It lasts as long as the tracee. */
const struct memory_handle *tracee_memory(const struct tracee *tracee);

size_t tracee_thread_count(const struct tracee *tracee);
const struct thread *tracee_thread_at(const struct tracee *tracee, size_t index);

/* NULL unless it is one of the tracee's. */
const struct thread *tracee_find_thread(const struct tracee *tracee, pid_t tid);

/* The threads that have that thread_pointer(), one after another. NULL follows the last. */
const struct thread *tracee_thread_with_pointer(const struct tracee *tracee, uint64_t pointer);
const struct thread *thread_next_with_pointer(const struct thread *thread);

/* It changes whenever a thread comes, reaches its exit stop, goes, or has a new thread_pointer().
 */
uint64_t tracee_generation(const struct tracee *tracee);

/* False from the start of a hold until its release, and while it is being detached. */
bool tracee_is_running(const struct tracee *tracee);

/* Whether another process, such as a vfork child, runs in the tracee's memory. */
bool tracee_has_other_processes(const struct tracee *tracee);

/* Whether a thread that was killed may have passed its exit stop unseen. That happens if it gets
 * there while we handle an earlier stop, which is rare, and is tracked only with traps. */
bool tracee_may_have_missed_exit_stop(const struct tracee *tracee);

/* How many threads a signal has ended so far without our seeing their exit stops. */
size_t tracee_count_killed_unseen(const struct tracee *tracee);

/* A thread through which memory and /proc can be read, or 0. */
pid_t tracee_live_tid(const struct tracee *tracee);

/* A thread of a held tracee that is in a ptrace stop, as memory_poke() needs; or 0. */
pid_t tracee_stopped_tid(const struct tracee *tracee);

pid_t thread_tid(const struct thread *thread);

/* Whether it has reached its exit stop. */
bool thread_is_exiting(const struct thread *thread);

/* Whether job control has stopped it. */
bool thread_is_group_stopped(const struct thread *thread);

/* The process that the thread belongs to. */
pid_t thread_pid(const struct thread *thread);

/* The stack pointer that the thread was created with; 0 if it is older than the attach. */
uint64_t thread_first_sp(const struct thread *thread);

/* As it was when the thread last was held, got a signal, began, exited or made a task; or 0. */
uint64_t thread_pointer(const struct thread *thread);

/* The tracee's generation when the thread came, or if it is exiting, when it reached that stop. */
uint64_t thread_generation(const struct thread *thread);

/* The thread that made it, which may have ended since; 0 if it is older than the attach. */
pid_t thread_creator(const struct thread *thread);

/* Whether its creator waits for it to call exec or to exit. */
bool thread_is_vfork_child(const struct thread *thread);

struct thread_signals {
    int last;       /* the last signal that the thread got, or 0 */
    int previous;   /* the one before that, or 0 */
    int last_fault; /* the last one that it caused itself, at `fault_address`; or 0 */
    bool last_was_fault;
    uint64_t fault_address;
};

struct thread_signals thread_signals(const struct thread *thread);
