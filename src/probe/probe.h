/* The breakpoints in one address space. They turn allocator calls into heap events. */
#pragma once

#include "base/warnings.h"
#include "heap/heap.h"
#include "hooks/hooks.h"
#include "probe/rate_control.h"
#include "procfs/memory_usage.h"
#include "ptrace/patch.h"
#include "unwind/unwinder.h"

#define PROBE_MOST_RETRIES 20

/* With an automatic rate, more live samples than this are thinned. */
#define PROBE_MOST_LIVE 32768

struct probe;

/* What one kind of breakpoint does. The tracee is held to prepare, place and disarm. */
struct probe_kind {
    const char *name;
    const char *caveat; /* for the user, or NULL */
    bool every_syscall; /* see struct tracer */
    size_t state_size;

    /* Change nothing. They say whether a held tracee allows this kind, and whether a hook's code
     * does. The first may be NULL. */
    int (*check_process)(const struct probe *probe, struct failure *why);
    int (*check_hook)(const struct hook *hook, struct failure *why);

    /* Comes once, before any hook is placed, and starts the pace. -EAGAIN asks to be called in
     * another hold. */
    int (*prepare)(struct probe *probe, struct failure *why);

    /* Writes a hook's detour, and chooses its breakpoint. -ENOTSUP refuses just that one. */
    int (*place)(struct probe *probe, struct hook *hook, struct failure *why);

    /* Undoes everything but the patches. */
    void (*disarm)(struct probe *probe);

    /* Takes the events that are waiting. `tid` gives access to the memory, or is 0. Returns whether
     * more are likely at once. */
    bool (*poll)(struct probe *probe, pid_t tid);

    /* Stops tracking the blocks whose ids are the keys. */
    void (*forget)(struct probe *probe, const struct map *ids);

    /* Returns whether the signal is ours alone, and must not be passed on. */
    bool (*on_signal)(struct probe *probe, struct thread *thread, const siginfo_t *signal);

    void (*on_thread_exit)(struct probe *probe, struct thread *thread);
    void (*release)(struct probe *probe);
};

extern const struct probe_kind PROBE_FAST, PROBE_TRAP;

/* What all probes of a run share. */
struct probe_setup {
    const struct probe_kind *kind;
    uint64_t rate; /* or RATE_AUTO */
    bool trust_seccomp;
    struct module_store *store;
    struct warnings *warnings;
    struct signatures signatures;
    uint64_t random;
    uint64_t last_id; /* of a block */
};

struct probe {
    struct probe_setup *setup;
    struct tracee *tracee;
    struct heap *heap; /* NULL when no events are wanted */
    void *client;      /* the caller's own */
    bool is_inherited; /* from the parent, by fork */
    bool is_sanitized;
    struct loaded loaded;
    uint64_t loader_base, entry;
    struct rate_control pace;
    struct range own_memory; /* that we share with the process */
    VEC(const struct module *) searched;
    hook_list hooks;
    struct patch_log patches;
    struct unwinder *unwinder;
    struct stack stack;
    uint64_t next_look; /* for unknown code */
    bool has_old_gate;  /* whose jumps may still be in the code */
    bool prepared;
    unsigned retries;  /* of the preparation */
    uint64_t retry_at; /* or NEVER */
    void *state;       /* the kind's own */
};

struct probe *probe_create(struct probe_setup *setup, struct heap *heap);
void probe_destroy(struct probe *probe);

/* The probe of a forked child, which inherited the breakpoints. It reports no events. */
struct probe *probe_fork(const struct probe *parent);

/* Makes such a probe, once it is disarmed, ready to be armed for the child itself. */
void probe_adopt(struct probe *probe, struct heap *heap);

/* Reads the modules, and finds what to hook. This is the slow part, and needs no stop. */
void probe_survey(struct probe *probe, pid_t tid, const struct maps *maps);

void probe_survey_again(struct probe *probe);

/* The loader has changed the libraries. Starts a hold if there is more to hook. */
void probe_on_loader(struct probe *probe);

/* Whether an allocating function is hooked or about to be. */
bool probe_has_allocator(const struct probe *probe);

/* Whether a hold is needed, to hook more. */
bool probe_wants_hold(const struct probe *probe);

/* Does what needs no stop: takes the events that are waiting, and steers the rate. Call it before
 * each wait. Returns when it is next due. */
uint64_t probe_poll(struct probe *probe);

/* Whether a hook could be placed, as far as can be told without a stop. */
MUST_CHECK int probe_rehearse(const struct probe *probe, const struct hook *hook, pid_t tid,
                              struct failure *why);

/* Hooks what is not hooked yet, in a held tracee. After -EAGAIN it starts another hold by itself.
 */
MUST_CHECK int probe_arm(struct probe *probe, struct failure *why);

/* Restores the code of a held tracee. It may be repeated after a crash at any point. */
MUST_CHECK int probe_disarm(struct probe *probe, struct failure *why);

/* A pc_translator whose context is the probe. */
uint64_t probe_original_pc(void *context, uint64_t pc);

/* The stack of a sampled call that has returned; NULL if it was made by another hooked function,
 * whose own call stands for the request. */
const struct stack *probe_unwind(struct probe *probe, const struct capture *capture);

/* The stack of a thread that is in a stop. */
const struct stack *probe_unwind_stopped(struct probe *probe, pid_t tid);
