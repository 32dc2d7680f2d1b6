/* Unwinds the stacks of a probe's process, and removes the frames of code that we injected. */
#include "probe/unwinding.h"

void unwinding_drop_our_frames(const struct probe *probe, struct stack *stack, size_t first)
{
    const struct module *injected = address_space_injected(probe->space);
    size_t kept = first, uninterrupted = stack->uninterrupted, restored = stack->restored;
    for (size_t i = first; i < stack->depth; i++) {
        if (injected && stack->frames[i].module == injected) {
            stack->uninterrupted -= i < uninterrupted;
            stack->restored -= i < restored;
            continue;
        }
        if (i < restored)
            stack->registers[kept] = stack->registers[i];
        stack->sp[kept] = stack->sp[i];
        stack->frames[kept++] = stack->frames[i];
    }
    stack->depth = kept;
}

void unwinding_run(struct probe *probe, const struct unwind_request *request)
{
    if (!probe->unwinder)
        probe->unwinder =
            unwinder_create(probe->space, hooks_original_pc, hook_table_list(probe->hooks));
    unwinder_unwind(probe->unwinder, request, &probe->stack);
}

const struct stack *probe_unwind_copy(struct probe *probe, const struct unwind_request *request)
{
    unwinding_run(probe, request);
    unwinding_drop_our_frames(probe, &probe->stack, 0);
    return &probe->stack;
}

void probe_read_mappings(struct probe *probe, pid_t tid)
{
    address_space_read_mappings(probe->space, tid);
}

const struct stack *probe_unwind_thread(struct probe *probe, const struct unwind_request *request)
{
    address_space_use_thread(probe->space, request->tid);
    return probe_unwind_copy(probe, request);
}

const struct stack *probe_unwind_stopped(struct probe *probe, pid_t tid)
{
    return probe_unwind_thread(probe, &(struct unwind_request){UNWIND_STOPPED, .tid = tid});
}
