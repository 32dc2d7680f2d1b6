#include "session/crash_details.h"

#include <stdio.h>

#include "base/page.h"
#include "probe/frees/lookup.h"
#include "session/crash_glibc.h"

/* The usual vm.mmap_min_addr: nothing is mapped below it. */
#define NULL_PAGES (UINT64_C(64) << 10)

/* A fault so near the stack pointer is a stack overflow. */
#define STACK_MARGIN (UINT64_C(64) << 10)

/* An allocator reads a block's header first, which is at most so far before the block. */
#define HEADER_SIZE 16

#define NO_FRAME SIZE_MAX

static const char *function_name(const struct hook *hook)
{
    const char *name = hook->signature->name;
    if (!hook->signature->is_operator)
        return name;
    return strncmp(name, "_Zda", 4) == 0 ? "operator delete[]" : "operator delete";
}

static struct crash_block block_of_call(struct process *process, struct probe *probe,
                                        const struct fatal_call *call)
{
    struct process_info *info = &process->info;
    struct crash_details *details = &info->crash;
    snprintf(details->function, sizeof details->function, "%s", function_name(call->hook));
    details->resizes = call->hook->spec.role == ROLE_RESIZE;
    if (!call->has_pointer)
        return (struct crash_block){.place = CRASH_PLACE_UNKNOWN};
    details->address = call->pointer;
    if (call->pointer < NULL_PAGES)
        return (struct crash_block){.place = CRASH_PLACE_NULL};
    bool was_free = info->has_fault_address
                        ? call->pointer - info->fault_address <= HEADER_SIZE
                        : crash_chunk_was_free(probe_address_space(probe), details->abort_message,
                                               call->pointer);
    return lookup_pointer(probe, call, was_free);
}

static bool is_at_end_of_stack(const struct stack *stack, uint64_t address)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if (address - (stack->sp[i] - STACK_MARGIN) < STACK_MARGIN + page_size())
            return true;
    }
    return false;
}

static bool is_in_a_file(const struct probe *probe, uint64_t address)
{
    const struct mapping *mapping =
        maps_find(address_space_mappings(probe_address_space(probe)), address);
    return mapping && mapping->inode;
}

static struct crash_block block_of_fault(struct process *process, struct probe *probe,
                                         const struct stack *stack)
{
    uint64_t address = process->info.crash.address = process->info.fault_address;
    if (address < NULL_PAGES)
        return (struct crash_block){.place = CRASH_PLACE_NULL};
    struct crash_block block = lookup_fault(probe, address);
    /* A large block often ends just below the guard page of a thread's stack. */
    bool is_in_block = address - block.address < block.size;
    if ((!is_in_block && is_at_end_of_stack(stack, address)) ||
        (block.place == CRASH_PLACE_NO_BLOCK && is_in_a_file(probe, address)))
        return (struct crash_block){.place = CRASH_PLACE_NONE};
    return block;
}

/* `abort_frame` is NO_FRAME if the thread has not aborted. */
static struct crash_block find_block(struct process *process, struct probe *probe,
                                     const struct thread *thread, const struct stack *stack,
                                     size_t abort_frame)
{
    struct thread_signals signals = thread_signals(thread);
    bool has_faulted = process->info.has_fault_address &&
                       (signals.last_fault == SIGSEGV || signals.last_fault == SIGBUS);
    if (probe_state(probe) != PROBE_RECORDING || (!has_faulted && abort_frame == NO_FRAME))
        return (struct crash_block){.place = CRASH_PLACE_NONE};
    lookup_prepare(probe, thread_tid(thread));

    /* A call that the crashing code has interrupted, as a signal handler, is not to blame. */
    size_t first = !has_faulted ? abort_frame : signals.last_was_fault ? 0 : stack->uninterrupted;
    struct fatal_call call = fatal_call_find(
        probe, stack, first, first < stack->uninterrupted ? stack->uninterrupted : stack->depth);
    if (call.hook && (call.pointer || !call.has_pointer))
        return block_of_call(process, probe, &call);
    return has_faulted ? block_of_fault(process, probe, stack)
                       : (struct crash_block){.place = CRASH_PLACE_NONE};
}

static void replace_stack(struct stack_trace *kept, struct stack_trace stack)
{
    free((struct frame *)kept->frames);
    *kept = stack.depth ? stack_trace_copy(stack) : (struct stack_trace){0};
}

void crash_details_find(struct process *process, struct probe *probe, const struct thread *thread,
                        const struct stack *stack)
{
    struct crash_details *details = &process->info.crash;
    *details = (struct crash_details){.is_sampled = lookup_is_sampled(probe)};
    size_t abort_frame = NO_FRAME;
    if (crash_find_abort(stack, &abort_frame))
        crash_read_abort_message(probe_address_space(probe), stack->frames[abort_frame].module,
                                 details->abort_message);

    struct stack *own = xcopy(stack, sizeof *stack); /* the look-ups reuse the probe's */
    struct crash_block block = find_block(process, probe, thread, own, abort_frame);
    free(own);
    details->place = block.place;
    if (block.place == CRASH_PLACE_NO_BLOCK && heap_has_every_block(process->heap))
        details->is_sampled = false; /* -r 1 would find no block either */
    details->block_address = block.address;
    details->block_size = block.size;
    replace_stack(&process->allocating_stack, block.allocating);
    replace_stack(&process->freeing_stack, block.freeing);
}
