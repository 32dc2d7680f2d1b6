/* The stacks of a probe's process, without the traces of our own code. */
#include "arch/registers.h"
#include "base/clock.h"
#include "probe/probe.h"

static bool is_ours(const struct probe *probe, struct frame frame)
{
    return frame.module && frame.module == probe->loaded.gate;
}

static bool is_nested(const struct probe *probe, const struct stack *stack)
{
    for (size_t i = 0; i < stack->uninterrupted; i++) {
        if (is_ours(probe, stack->frames[i]))
            return true;
    }
    VEC_EACH (hook, &probe->hooks) {
        if (hook->state != HOOK_ARMED || !call_spec_allocates(&hook->spec))
            continue;
        for (size_t i = 0; i < stack->uninterrupted; i++) {
            if (range_has(hook->code, stack->frames[i].address))
                return true;
        }
    }
    return false;
}

/* A signal handler may have interrupted the gate. */
static void drop_our_frames(const struct probe *probe, struct stack *stack)
{
    size_t kept = stack->uninterrupted;
    for (size_t i = kept; i < stack->depth; i++) {
        if (!is_ours(probe, stack->frames[i]))
            stack->frames[kept++] = stack->frames[i];
    }
    stack->depth = kept;
}

static void walk(struct probe *probe, const struct capture *capture)
{
    if (!probe->unwinder)
        probe->unwinder = unwinder_create(&probe->loaded, probe_original_pc, probe);
    unwinder_walk(probe->unwinder, capture, &probe->stack);
}

const struct stack *probe_unwind(struct probe *probe, const struct capture *capture)
{
    struct stack *stack = &probe->stack;
    walk(probe, capture);

    /* Code can be mapped without the loader. */
    if (stack->left_known_code && clock_now() >= probe->next_look) {
        probe_on_loader(probe);
        probe->next_look = clock_now() + 250 * MILLISECOND;
        walk(probe, capture);
    }
    if (is_nested(probe, stack))
        return NULL;
    drop_our_frames(probe, stack);
    return stack;
}

static bool is_code(struct tracee *tracee, pid_t tid, uint64_t address)
{
    struct maps *maps = &tracee->maps;
    const struct mapping *mapping = maps_read(tid, maps) == 0 ? maps_find(maps, address) : NULL;
    return mapping && mapping->executable;
}

const struct stack *probe_unwind_stopped(struct probe *probe, pid_t tid)
{
    struct stack *stack = &probe->stack;
    struct registers registers;
    stack->depth = 0;
    stack->truncated = true;
    if (registers_read(tid, &registers) < 0)
        return stack;
    struct frame_registers frame = registers_for_unwinding(&registers);
    struct capture capture = {&frame, .tid = tid, .at_instruction = true};

    /* After a call through a bad pointer, the stack is as at a function's entry. */
    if (!is_code(probe->tracee, tid, registers_pc(&registers)))
        capture.at_instruction = registers_return(tid, &registers, &frame.value[CPU_FRAME_PC],
                                                  &frame.value[CPU_FRAME_SP]) < 0;
    walk(probe, &capture);
    stack->uninterrupted = 0;
    drop_our_frames(probe, stack);
    return stack;
}
