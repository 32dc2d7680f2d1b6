/* The structs behind probe.h, and the operations of each kind of breakpoint. Private to probe/. */
#pragma once

#include "probe/bursts.h"
#include "probe/coverage.h"
#include "probe/frees/history.h"
#include "probe/hook_search.h"
#include "probe/probe.h"
#include "probe/rate_control.h"
#include "probe/rescan.h"
#include "probe/thread_names.h"
#include "ptrace/patch.h"
#include "unwind/unwinder.h"

#define PROBE_MAX_RETRIES 20

/* The tracee is held for `check_syscalls`, `prepare`, `place` and `disarm`. */
struct probe_ops {
    /* Allocate and free this kind's member of the union in struct probe. */
    void (*create)(struct probe *probe);
    void (*destroy)(struct probe *probe);

    /* These two change nothing. `check_syscalls` is set only for a kind that makes system calls. */
    int (*check_syscalls)(const struct probe *probe, struct failure *why);
    int (*check_hook)(const struct hook *hook, struct failure *why);

    /* Called before any hook is placed; it must call probe_start_sampling(). After -EAGAIN, it is
     * called again in a later hold. */
    int (*prepare)(struct probe *probe, struct failure *why);

    /* Writes a hook's detour, and chooses its breakpoint. -ENOTSUP refuses just that hook. */
    int (*place)(struct probe *probe, struct hook *hook, struct failure *why);

    /* Undoes everything but the patches. Returns false if they cannot be undone in this hold. */
    bool (*disarm)(struct probe *probe);

    /* Processes the pending events. `tid` is a live thread through which to read the target's
     * memory, or 0. Returns true if it should be called again at once. */
    bool (*poll)(struct probe *probe, pid_t tid);

    /* Stops tracking the blocks whose ids are keys of `ids`. */
    void (*forget)(struct probe *probe, const struct map *ids);

    /* The highest id so far, of a recording probe. Ids give the order of all its events. */
    uint64_t (*latest_id)(const struct probe *probe);

    /* These implement the functions of the same names in probe.h. The last two may be NULL. */
    void (*visit_blocks)(const struct probe *probe, block_visitor *visit, void *context);
    bool (*on_signal)(struct probe *probe, const struct thread *thread, const siginfo_t *signal);
    void (*on_thread_exit)(struct probe *probe, const struct thread *thread);
    struct range (*shared_memory)(const struct probe *probe);
    bool (*needs_tracer)(const struct probe *probe);
};

struct probe_group {
    struct probe_settings settings;
    uint64_t random;
    uint64_t last_id; /* of a block */
    struct bursts bursts;
};

struct probe {
    struct probe_group *group;
    const struct probe_ops *ops;
    enum probe_state state;
    struct heap *heap;                 /* NULL unless probe_is_active() */
    struct mapping_table *mappings;    /* set with `heap` */
    struct range_table *mapped_blocks; /* with --alloc mmap; made on first use */

    struct tracee *tracee;
    struct address_space *space;
    struct hook_table *hooks;
    struct hook_search search;
    struct rescan rescan;
    struct patch_log *patches;
    struct rate_control rate_control;
    struct thread_names *thread_names;
    struct free_history frees;

    struct unwinder *unwinder; /* made on first use */
    struct stack stack;        /* the result of the last unwind */
    uint64_t next_rescan;      /* unknown code in a stack causes no scan before this time */

    bool was_running; /* the process is older than the attach */
    bool is_forked;
    uint64_t program;      /* for the group's bursts, or 0 if it has no part in them */
    uint64_t parents_gate; /* of a forked child: the start of its parent's shared memory, or 0 */
    bool ran_early;        /* it has run on with libraries that have yet to be searched */

    unsigned retries;        /* of `prepare` */
    struct failure *refusal; /* why the next hold must end the recording, or NULL */

    union {
        struct fast *fast;
        struct trap *trap;
    };
};

static inline const struct maps *probe_mappings(const struct probe *probe)
{
    return address_space_mappings(probe->space);
}

static inline bool probe_has_armed(const struct probe *probe, enum role role)
{
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (hook->state == HOOK_ARMED && hook->spec.role == role)
            return true;
    }
    return false;
}

/* Only -r 1 pays for the stacks of frees. */
static inline bool probe_keeps_freeing_stacks(const struct probe *probe)
{
    return probe->group->settings.rate_policy.rate == 1;
}

/* Sets the first sampling rate in `throttle`, which must last for as long as the probe records. */
void probe_start_sampling(struct probe *probe, struct throttle *throttle);

/* The probe has processed its last events. */
void probe_end_sampling(struct probe *probe);

/* Adjusts the rate, and thins the live samples. Returns when to call it again. */
uint64_t probe_adjust_sampling(struct probe *probe);

/* Whether thinning keeps the live samples few enough for a small table in the gate. */
bool probe_bounds_live_samples(const struct probe *probe);

/* Whether there are new functions to hook, or we must detach, as when a sanitizer has been loaded.
 * Either needs a hold. */
bool probe_needs_hold(const struct probe *probe);

/* The process can be profiled no further. Starts a hold, in which probe_arm() fails with `why`. */
void probe_refuse(struct probe *probe, const struct failure *why);

/* Unwinds a sampled call that has returned. Returns NULL if the sample must be dropped: the call
 * came from another hooked function, which has had its own draw; or the stopped thread was killed,
 * so the program never got the block. */
const struct stack *probe_unwind_sample(struct probe *probe, const struct unwind_request *request);

/* Unwinds a copy of a stack. Unlike probe_unwind_sample(), it neither drops it nor rescans. */
const struct stack *probe_unwind_copy(struct probe *probe, const struct unwind_request *request);
