/* A probe is the breakpoints in one address space. It turns allocator calls into heap events.
 *
 *   probe_create ─► PENDING ── probe_arm ─► RECORDING ── probe_abandon ─► ABANDONED
 *                      ▲                        │                            │
 *             probe_give_to_child          probe_disarm                 probe_disarm
 *                      │                        ▼                            │
 *                      └─────────────────── DISARMED ◄───────────────────────┘
 *                                               ▲
 *   probe_fork ───► INHERITED ── probe_disarm ──┘
 *
 * probe_give_to_child() also takes an INHERITED probe that can keep its breakpoints.
 */
#pragma once

#include "base/warnings.h"
#include "heap/heap.h"
#include "heap/mapping_table.h"
#include "hooks/hook_table.h"
#include "probe/rate_policy.h"
#include "ptrace/tracer.h"
#include "unwind/stack.h"

enum probe_state {
    PROBE_PENDING,   /* it has changed nothing in the process yet */
    PROBE_RECORDING, /* it sends events to its heap */
    PROBE_INHERITED, /* a forked child has its parent's breakpoints, which report nothing */
    PROBE_ABANDONED, /* it reports nothing more, but its breakpoints stay until the next hold */
    PROBE_DISARMED,  /* the process's code is as it was */
};

/* A kind of breakpoint. */
struct probe_kind {
    const char *name;
    const char *caveat;  /* to tell the user at the start, or NULL */
    bool has_traps;      /* a process that has its breakpoints dies without a tracer */
    bool makes_syscalls; /* it injects system calls, which a seccomp filter may forbid */
    const struct probe_ops *ops;
};

extern const struct probe_kind PROBE_FAST, PROBE_TRAP;

struct probe_settings {
    const struct probe_kind *kind;
    struct signatures signatures;
    struct rate_policy rate_policy;
    bool trust_seccomp;
    bool is_hands_off; /* the process is traced only while its code is being changed */
    uint64_t seed;     /* for the sampling decisions */
    int wakeup;        /* is signalled when probe_poll() has work */
    struct module_store *store;
    struct warnings *warnings;
};

/* What all the probes of a run share: the settings, the random numbers and the blocks' ids. */
struct probe_group;

struct probe_group *probe_group_create(struct probe_settings settings);
void probe_group_destroy(struct probe_group *group);

struct probe;

struct probe *probe_create(struct probe_group *group, struct heap *heap,
                           struct mapping_table *mappings);

/* The probe of a forked child. */
struct probe *probe_fork(const struct probe *parent);

/* `probe` may be NULL. */
void probe_destroy(struct probe *probe);

enum probe_state probe_state(const struct probe *probe);

/* Whether it is pending or recording, and so has a heap. */
bool probe_is_active(const struct probe *probe);

const struct address_space *probe_address_space(const struct probe *probe);
struct hook_table *probe_hooks(const struct probe *probe);

/* The memory that we share with the process; an empty range if there is none. */
struct range probe_shared_memory(const struct probe *probe);

/* Reads the modules through a live thread, and finds what to hook. This is the slow part of an
 * attach, and needs no stop. Returns false if the mappings could not be read. */
bool probe_scan(struct probe *probe, pid_t tid);

/* Whether some symbols are still on their way, so that there may be more to hook later. */
bool probe_awaits_symbols(const struct probe *probe);

/* Closes the modules' files. Call it before the end of the process can be seen by others. */
void probe_release_files(struct probe *probe);

/* Whether a hook could be placed, as far as can be told without a stop. Changes nothing. */
MUST_CHECK int probe_check_hook(const struct probe *probe, const struct hook *hook,
                                struct failure *why);

/* The functions below need the probe's tracee to be set. */
void probe_set_tracee(struct probe *probe, struct tracee *tracee);

/* Whether the held tracee can make the system calls that this kind of breakpoint needs: a seccomp
 * filter or syscall user dispatch may forbid them. Changes nothing. */
MUST_CHECK int probe_check_syscalls(const struct probe *probe, struct failure *why);

/* Arms the hooks that are not armed yet, in a held tracee. After -EAGAIN, try again in a later
 * hold. After -EINPROGRESS, leave the tracee as it is: probe_poll() makes another STOP_HELD follow.
 */
MUST_CHECK int probe_arm(struct probe *probe, struct failure *why);

/* Processes the pending events and adjusts the sampling rate, without stopping the target. Call it
 * before each wait. Returns the time at which to call it again. */
uint64_t probe_poll(struct probe *probe);

/* Warns, and marks the heap, if a breakpoint has vanished from code that is still loaded, or a scan
 * that was put off finds code without hooks. Call it before the heap is reported. `tid` is a thread
 * that still has the process's memory. */
void probe_check_coverage(struct probe *probe, pid_t tid);

/* Processes the last events, and stops recording to the heap. */
void probe_abandon(struct probe *probe);

/* Restores the code of a held tracee. It may be repeated after a crash at any point. After -EAGAIN,
 * try again in a later hold. */
MUST_CHECK int probe_disarm(struct probe *probe, struct failure *why);

typedef void block_visitor(void *context, uint64_t address, uint64_t id);

/* Calls `visit` for each sampled block that was live when the probe last recorded, and perhaps for
 * others that its heap does not have. */
void probe_visit_blocks(const struct probe *probe, block_visitor *visit, void *context);

/* Whether the process's code still has changes of ours. */
bool probe_has_patches(const struct probe *probe);

/* Whether the process could die if we stopped tracing it now. */
bool probe_needs_tracer(const struct probe *probe);

/* Whether a held child has all of its parent's breakpoints, and can use them for itself. */
bool probe_can_keep_breakpoints(const struct probe *probe);

/* Readies a forked child's probe to be armed for the child itself. It must have been disarmed,
 * unless it can keep its breakpoints. */
void probe_give_to_child(struct probe *probe, struct heap *heap, struct mapping_table *mappings);

/* A thread has stopped for a signal. Returns whether that is ours, and must not be passed on. */
bool probe_on_signal(struct probe *probe, const struct thread *thread, const siginfo_t *signal);

/* A thread has stopped on its way to exit. */
void probe_on_thread_exit(struct probe *probe, const struct thread *thread);

/* Reads the process's mappings again, through a thread that still has its memory. */
void probe_read_mappings(struct probe *probe, pid_t tid);

/* The stack of a thread that is in a ptrace stop. It lasts until the probe is next used. The
 * mappings must be current: see probe_read_mappings(). */
const struct stack *probe_unwind_stopped(struct probe *probe, pid_t tid);

/* The same for UNWIND_STOPPED or UNWIND_STILL. */
const struct stack *probe_unwind_thread(struct probe *probe, const struct unwind_request *request);
