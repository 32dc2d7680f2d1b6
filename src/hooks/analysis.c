#include "hooks/analysis.h"

#include "hooks/gaps.h"
#include "hooks/module_code.h"

/* The longest chain of jumps between functions that is followed. */
#define MAX_HOPS 3
#define MAX_FUNCTIONS 24

struct analysis {
    const hook_list *hooks;
    const struct address_space *space;
    uint64_t seen[MAX_FUNCTIONS];
    size_t seen_count;
};

/* Where a branch ends up, past PLT entries; 0 if that cannot be known now. */
static uint64_t destination(const struct analysis *analysis, struct branch branch)
{
    for (int hops = 0; hops < MAX_HOPS && branch.kind != BRANCH_UNKNOWN; hops++) {
        uint64_t target = branch.target;
        bool by_pointer = branch.kind == BRANCH_POINTER;
        if (by_pointer &&
            address_space_read(analysis->space, branch.target, &target, sizeof target) < 0)
            return 0;
        if (hooks_at(analysis->hooks, target))
            return target;
        const struct module *module = address_space_module_at(analysis->space, target);
        if (by_pointer && (!module || module_function_at(module, target).start != target))
            return 0; /* lazy binding has not resolved it yet */
        if (!module_only_jumps(module, (struct range){target, target + STUB_MAX_BYTES}, &branch))
            return target;
    }
    return 0;
}

static bool first_visit(struct analysis *analysis, uint64_t function)
{
    for (size_t i = 0; i < analysis->seen_count; i++) {
        if (analysis->seen[i] == function)
            return false;
    }
    if (analysis->seen_count == MAX_FUNCTIONS)
        return false;
    analysis->seen[analysis->seen_count++] = function;
    return true;
}

/* Whether an allocating hook may be entered when the function's own frame has left the stack: it is
 * tail-called, or called by a function that was. An indirect jump counts only in the hooked
 * function itself, where an interposer forwards that way. In deeper functions it is assumed to be a
 * switch statement. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_HOPS deep
static bool may_tail_call(struct analysis *analysis, const struct module *module,
                          struct range function, int depth)
{
    if (depth > MAX_HOPS || !first_visit(analysis, function.start))
        return false;
    branch_list branches = {0};
    module_find_branches(module, function, &branches);
    bool found = false;
    for (size_t i = 0; i < branches.count && !found; i++) {
        struct branch branch = branches.items[i];
        if ((branch.is_call && depth == 0) ||
            (branch.kind == BRANCH_DIRECT && branch.target != function.start &&
             range_has(function, branch.target)))
            continue;
        uint64_t target = destination(analysis, branch);
        const struct hook *hook = hooks_at(analysis->hooks, target);
        if (hook)
            found = call_spec_allocates(&hook->spec);
        else if (branch.is_call)
            continue;
        else if (!target)
            found = depth == 0 || branch.kind != BRANCH_UNKNOWN;
        else if (range_has(module->code, target))
            found = may_tail_call(analysis, module, module_function_at(module, target), depth + 1);
    }
    VEC_FREE(&branches);
    return found;
}

static bool leads_to_hook(const struct analysis *analysis, const struct hook *hook,
                          const branch_list *branches)
{
    bool found = false;
    VEC_EACH (branch, branches) {
        if (branch->kind == BRANCH_DIRECT && range_has(hook->code, branch->target))
            continue;
        const struct hook *other = hooks_at(analysis->hooks, destination(analysis, *branch));
        found |= other && !other->signature->is_for_residency &&
                 call_spec_allocates(&other->spec) == call_spec_allocates(&hook->spec);
    }
    return found;
}

static size_t count_patchable_bytes(struct range function, const branch_list *branches)
{
    size_t patchable_bytes = SIZE_MAX;
    VEC_EACH (branch, branches) {
        if (branch->kind == BRANCH_DIRECT && branch->target > function.start &&
            branch->target < function.end)
            patchable_bytes = min_u64(patchable_bytes, branch->target - function.start);
    }
    return patchable_bytes;
}

void hook_analyze(struct hook *hook, const hook_list *hooks, const struct address_space *space)
{
    struct analysis analysis = {.hooks = hooks, .space = space};
    struct branch jump;
    const struct hook *next = module_only_jumps(hook->module, hook->code, &jump)
                                  ? hooks_at(hooks, destination(&analysis, jump))
                                  : NULL;
    if (next && next->signature->is_for_residency == hook->signature->is_for_residency) {
        hook->state = HOOK_SKIPPED;
        return;
    }
    bool tail_calls =
        call_spec_allocates(&hook->spec) && may_tail_call(&analysis, hook->module, hook->code, 0);
    /* The gate cannot call a function that may throw, so it could not tell a tail call from there.
     * Such a function is left to the hooks that it calls, and so is one whose effect is unknown. */
    if (((tail_calls && hook->spec.throws && !hook->signature->is_custom) ||
         hook->signature->spec.role == ROLE_OPAQUE) &&
        gaps_hook_is_covered(hook, hooks, space)) {
        hook->state = HOOK_SKIPPED;
        return;
    }
    branch_list branches = {0};
    module_find_branches(hook->module, hook->code, &branches);
    hook->patchable_bytes = count_patchable_bytes(hook->code, &branches);
    hook->leads_to_hook = leads_to_hook(&analysis, hook, &branches);
    VEC_FREE(&branches);
    hook->spec.tail_calls |= tail_calls && !hook->spec.throws;
}
