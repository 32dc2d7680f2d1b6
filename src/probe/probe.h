/* The breakpoints in one address space. They turn allocator calls into heap events. */
#pragma once

#include "base/notes.h"
#include "heap/heap.h"
#include "probe/hooks.h"
#include "trace/patch.h"
#include "unwind/unwinder.h"

struct probe;

/* What one kind of breakpoint does. Everything but `on_trap` and `on_thread_exit` runs while the
 * tracee is held. */
struct probe_kind {
    const char *name;
    size_t state_size;

    /* Puts a breakpoint on one function, and fills in its detour. -ENOTSUP refuses just that one.
     */
    int (*arm)(struct probe *probe, struct hook *hook, struct failure *why);

    /* Undoes what is not code. */
    void (*disarm)(struct probe *probe);

    /* Returns whether the SIGTRAP is ours alone, and must not be passed on. */
    bool (*on_trap)(struct probe *probe, struct thread *thread, const siginfo_t *signal);

    void (*on_thread_exit)(struct probe *probe, struct thread *thread);
    void (*release)(struct probe *probe);
};

extern const struct probe_kind PROBE_TRAP;

/* What all probes of a run share. */
struct probe_setup {
    const struct probe_kind *kind;
    uint64_t rate;
    struct module_store *store;
    struct notes *notes;
    uint64_t last_id; /* of a block */
};

struct probe {
    struct probe_setup *setup;
    struct tracee *tracee;
    struct heap *heap; /* NULL when no events are wanted */
    struct loaded loaded;
    uint64_t loader_base;
    VEC(const struct module *) searched;
    hook_list hooks;
    struct patch_log patches;
    struct unwinder *unwinder;
    struct stack stack;
    uint64_t next_look; /* for unknown code */
    void *state;        /* the kind's own */
};

struct probe *probe_create(struct probe_setup *setup, struct heap *heap);
void probe_destroy(struct probe *probe);

/* The probe of a forked child, which inherited the breakpoints. It reports no events. */
struct probe *probe_fork(const struct probe *parent);

/* Reads the modules, and finds what to hook. This is the slow part, and needs no stop. */
void probe_survey(struct probe *probe, pid_t tid, const struct maps *maps);

/* The loader has changed the libraries. Starts a hold if there is more to hook. */
void probe_on_loader(struct probe *probe);

/* Whether an allocating function is hooked or about to be. */
bool probe_has_allocator(const struct probe *probe);

/* Hooks what is not hooked yet, in a held tracee. */
MUST_CHECK int probe_arm(struct probe *probe, struct failure *why);

/* Restores the code of a held tracee. It may be repeated after a crash at any point. */
MUST_CHECK int probe_disarm(struct probe *probe, struct failure *why);

/* The stack of a sampled call that has returned; NULL if it was made by another hooked function,
 * whose own call stands for the request. */
const struct stack *probe_unwind(struct probe *probe, pid_t tid,
                                 const struct frame_registers *registers);
