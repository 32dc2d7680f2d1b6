/* The pointer is long gone from its argument's register. Traps and -r 1 report every call, so there
 * the latest report with the caller's stack pointer has it. At a sampled rate that report may be of
 * an earlier call, so the pointer is read from the registers that the allocator's code kept it in.
 */
#include "probe/frees/fatal_call.h"

#include "arch/pointer_flow.h"
#include "hooks/module_code.h"
#include "probe/frees/frees.h"

/* How many functions a hooked one may reach by jumps, as with tail calls and cold parts. */
#define MAX_FUNCTIONS 32

/* A hooked function that is so few frames from another has passed its own call on to it. */
#define MAX_FORWARDING_FRAMES 3

static bool takes_a_block(const struct hook *hook)
{
    return hook && hook->state == HOOK_ARMED &&
           (hook->spec.role == ROLE_FREE || hook->spec.role == ROLE_RESIZE);
}

static struct code function_code(const struct module *module, struct range function)
{
    return module_code(module, function.start, range_size(function));
}

static bool jumps_to(const struct hook *hook, uint64_t address)
{
    struct range seen[MAX_FUNCTIONS] = {hook->code};
    size_t count = 1;
    for (size_t next = 0; next < count; next++) {
        if (range_has(seen[next], address))
            return true;
        branch_list branches = {0};
        code_find_branches(function_code(hook->module, seen[next]), &branches);
        VEC_EACH (branch, &branches) {
            bool is_new = !branch->is_call && branch->kind == BRANCH_DIRECT;
            for (size_t i = 0; is_new && i < count; i++)
                is_new = !range_has(seen[i], branch->target);
            if (is_new && count < MAX_FUNCTIONS)
                seen[count++] = module_function_at(hook->module, branch->target);
        }
        VEC_FREE(&branches);
    }
    return false;
}

/* Whether frame `index` is the one that a call of the hook made. A function to which the hook jumps
 * may also be called directly, by the allocator's other code. */
static bool is_frame_of(const struct hook *hook, const struct stack *stack, size_t index)
{
    struct frame frame = stack->frames[index], caller = stack->frames[index + 1];
    if (!takes_a_block(hook) || frame.module != hook->module)
        return false;
    if (range_has(hook->code, frame.address))
        return true;
    uint64_t called = code_direct_call_target(
        module_code(caller.module, caller.address + 1 - DIRECT_CALL_BYTES, DIRECT_CALL_BYTES));
    return (!called || called == hook->code.start || caller.module != hook->module) &&
           jumps_to(hook, frame.address);
}

/* The latest report from the caller of frame `index`, if it is of the function in that frame. */
static const struct free_call *report_of(const struct probe *probe, const struct stack *stack,
                                         size_t index)
{
    const struct free_call *call = free_history_call_at(&probe->frees, stack->sp[index + 1]);
    const hook_list *hooks = hook_table_list(probe->hooks);
    return call && takes_a_block(hooks_at(hooks, call->entry)) &&
                   is_frame_of(hooks_at(hooks, call->last_entry ? call->last_entry : call->entry),
                               stack, index)
               ? call
               : NULL;
}

static const struct hook *hook_of(const struct probe *probe, const struct stack *stack,
                                  size_t index)
{
    const struct hook *found = NULL;
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (range_has(hook->code, stack->frames[index].address) && hook->state == HOOK_ARMED)
            return takes_a_block(hook) ? hook : NULL;
        if (!found && hook->spec.role == ROLE_FREE && is_frame_of(hook, stack, index))
            found = hook;
    }
    return found;
}

struct allocator {
    const struct module *module;
    const struct address_space *space;
};

static bool read_word(const void *context, uint64_t address, uint64_t *word)
{
    const struct allocator *allocator = context;
    return address_space_read(allocator->space, address, word, sizeof *word) == 0;
}

static bool never_returns(const void *context, uint64_t entry)
{
    const struct module *module = ((const struct allocator *)context)->module;
    struct range function = module_function_at(module, entry);
    return function.start == entry && code_never_returns(function_code(module, function));
}

/* Follows the pointer inward from frame `index`, until some frame holds it. */
static bool read_pointer(const struct probe *probe, const struct hook *hook,
                         const struct stack *stack, size_t index, uint64_t *pointer)
{
    struct allocator allocator = {hook->module, probe->space};
    struct flow_code code = {function_code(hook->module, hook->module->code), never_returns,
                             read_word, &allocator};
    struct pointer_flow flow = pointer_flow_begin(hook->code.start, hook->spec.block);
    for (size_t i = index + 1; i-- > 0;) {
        if (!pointer_flow_advance(&flow, &code, stack->frames[i].address))
            return false;
        if (i < stack->restored && pointer_flow_read(&flow, &code, &stack->registers[i], pointer))
            return true;
    }
    return false;
}

/* While every block has a sample, the first free of a freed one's address is a double free. */
static bool is_double_free(const struct probe *probe, const struct free_call *report)
{
    const struct freed_block *freed = free_history_block_at(&probe->frees, report->address);
    return !report->block.id && freed && freed->order < report->order &&
           !frees_was_forwarded(probe, freed) && heap_has_every_block(probe->heap);
}

static struct fatal_call call_in_frame(const struct probe *probe, const struct stack *stack,
                                       size_t index)
{
    const struct free_call *report = report_of(probe, stack, index);
    const struct hook *reported =
        report ? hooks_at(hook_table_list(probe->hooks), report->entry) : NULL;
    if (report && frees_are_all_reported(probe))
        return (struct fatal_call){reported, true, report->address, report};

    struct fatal_call call = {.hook = hook_of(probe, stack, index)};
    call.has_pointer = call.hook && read_pointer(probe, call.hook, stack, index, &call.pointer);
    if (report &&
        (call.has_pointer ? call.pointer == report->address : is_double_free(probe, report)))
        return (struct fatal_call){reported, true, report->address, report};
    return call;
}

struct fatal_call fatal_call_find(const struct probe *probe, const struct stack *stack,
                                  size_t first, size_t end)
{
    struct fatal_call found = {0};
    for (size_t i = first, last = SIZE_MAX; i + 1 < end && i <= last; i++) {
        struct fatal_call call = call_in_frame(probe, stack, i);
        if (!call.hook)
            continue;
        last = i + MAX_FORWARDING_FRAMES;
        if (call.has_pointer || !found.has_pointer)
            found = call;
    }
    return found;
}
