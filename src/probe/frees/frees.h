/* The frees that either kind of breakpoint reports. They go to the heap, and to the history. */
#pragma once

#include "probe/internal.h"

/* The entry of a function that frees or resizes a block. */
struct free_event {
    uint64_t entry;   /* of the function */
    uint64_t address; /* the pointer that it was given */
    uint64_t sp;      /* the caller's stack pointer */
    uint64_t order;
    uint64_t id;                    /* of the live sampled block at the address, or 0 */
    bool ends_block;                /* that block is freed now, and not only about to be resized */
    bool ends_watch;                /* the next free of the address may go unreported */
    const struct stack_trace *walk; /* its frames, or NULL; see frees_return_walks() */
};

/* Both return where to put the stack that freed a block, or NULL if none is wanted. An id that is
 * not live is ignored. */
struct freeing_stack *frees_on_call(struct probe *probe, const struct free_event *event);
struct freeing_stack *frees_end_block(struct probe *probe, uint64_t id, uint64_t order);

/* The sample with this stack replaces the block `old_id`. Call it before heap_allocate(). */
void frees_note_resize(struct probe *probe, uint64_t old_id, uint64_t order,
                       struct stack_trace stack);

/* The frames of the events' walks are about to be freed, so this copies those that are kept. */
void frees_return_walks(struct probe *probe);

/* A thread is about to get the signal. */
void frees_on_signal(struct probe *probe, const siginfo_t *signal);

/* The mappings have been read. If a module is gone, this unwinds the copies that may need it. */
void frees_before_module_update(struct probe *probe);

/* The same, when a module is known to be gone. */
void frees_before_unload(struct probe *probe);

/* Whether every call that is given a block is reported, and not only those of sampled blocks. */
bool frees_are_all_reported(const struct probe *probe);

/* Whether the function that freed the block may have passed it on to another hooked one. */
bool frees_was_forwarded(const struct probe *probe, const struct freed_block *freed);

/* `copy` starts at the registers' stack pointer. */
void freeing_stack_set_copy(struct freeing_stack *kept, const struct frame_registers *registers,
                            const uint8_t *copy, size_t size);
void freeing_stack_set_frames(struct freeing_stack *kept, struct stack_trace stack);

/* The stack that freed the block, which it unwinds if that is a copy. The result borrows the
 * frames, and has none if the stack is unknown. */
struct stack_trace freed_block_unwind(struct freed_block *freed, struct probe *probe);
