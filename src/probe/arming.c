/* Installs and removes breakpoints. The target's code is valid after every single step. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "hooks/module_code.h"
#include "hooks/requirements.h"
#include "probe/fast/leftovers.h"
#include "probe/internal.h"
#include "probe/other_run.h"
#include "procfs/access.h"
#include "procfs/access_loss.h"
#include "ptrace/resume_points.h"

/* The most bytes that a detour can displace: a breakpoint, and an instruction that straddles its
 * end. */
#define ENTRY_BYTES 20

/* Hooks are analyzed from the ELF file, so the entry in memory must match the file. */
static int check_unchanged(const struct address_space *space, const struct hook *hook,
                           struct failure *why)
{
    struct code code = module_code(hook->module, hook->code.start,
                                   min_u64(ENTRY_BYTES, hook->code.end - hook->code.start));
    uint8_t running[ENTRY_BYTES];
    int result = address_space_read(space, code.address, running, code.size);
    if (result == -ESRCH)
        return fail(why, ESRCH, "it has ended");
    if (result < 0)
        return fail(why, result == -EFAULT ? ENOTSUP : -result, "its code cannot be read: %s",
                    strerror(-result));
    if (code.bytes && memcmp(running, code.bytes, code.size) == 0)
        return 0;
    return remedy(why, fail(why, ENOTSUP, "its code in memory is not that of the file"),
                  "Remove any uprobe or other patch on that function first.");
}

/* Nothing calls a program's entry point, so it has no return address, and it takes its arguments
 * from the stack pointer. A library's ELF entry may be an ordinary function. */
static bool is_entry_point(const struct hook *hook)
{
    const struct module *module = hook->module;
    return (module->is_main || module->is_loader) &&
           hook->code.start == module->bias + elf_file_entry(module->elf);
}

int probe_check_hook(const struct probe *probe, const struct hook *hook, struct failure *why)
{
    if (is_entry_point(hook))
        return remedy(why,
                      fail(why, ENOTSUP, "it is the program's entry point, which nothing calls"),
                      "Name a function that allocates or frees.");

    /* A killed tracer may have left a jump here. leftovers_remove() takes it out before any hook is
     * placed, so it is no reason to refuse. */
    bool may_have_old_jump =
        probe->state == PROBE_PENDING && leftovers_may_exist(probe_mappings(probe));
    int result = may_have_old_jump ? 0 : check_unchanged(probe->space, hook, why);
    return result < 0 ? result : probe->ops->check_hook(hook, why);
}

int probe_check_syscalls(const struct probe *probe, struct failure *why)
{
    return probe->ops->check_syscalls ? probe->ops->check_syscalls(probe, why) : 0;
}

static int place_hook(struct probe *probe, struct hook *hook, struct failure *why)
{
    address_space_use_thread(probe->space, tracee_live_tid(probe->tracee));
    int result = probe_check_hook(probe, hook, why);
    if (result == 0)
        result = probe->ops->place(probe, hook, why);
    if (result == 0) {
        hook->state = HOOK_PLACED;
        return 0;
    }
    failure_wrap(why, result, "cannot hook %s in %s", hook->signature->name, hook->module->path);
    if (result != -ENOTSUP || (hook->signature->essential && !hook->leads_to_hook))
        return result;
    hook_table_skip(probe->hooks, hook, probe->space, why);
    coverage_check_hooks(probe);
    return 0;
}

static int set_breakpoint(struct probe *probe, struct hook *hook, struct failure *why)
{
    hook->state = HOOK_ARMED;
    log_debug("hooked %s at %#" PRIx64 " in %s%s", hook->signature->name, hook->code.start,
              hook->module->path, hook->spec.tail_calls ? " (may tail-call)" : "");
    return patch_apply(probe->patches, probe->tracee, hook->detour.entry, hook->breakpoint,
                       hook->breakpoint_size, why);
}

static bool has_hook_in(const struct probe *probe, enum hook_state state)
{
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (hook->state == state)
            return true;
    }
    return false;
}

/* The patches have been undone. */
static void want_all_again(struct probe *probe)
{
    patch_log_truncate(probe->patches, 0);
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        hook->state = hook->state == HOOK_SKIPPED ? HOOK_SKIPPED : HOOK_WANTED;
        hook->detour.size = 0;
        hook->thunk = (struct range){0};
    }
}

/* The jumps that a forked child has kept lead to its parent's gate. It gets another only if that
 * cannot be reused, as when it was forked by a signal handler that had interrupted the gate. */
static int drop_jumps_to_other_gate(struct probe *probe, struct failure *why)
{
    if (probe_shared_memory(probe).start == probe->parents_gate)
        return 0;
    int result = patch_undo(probe->patches, probe->tracee, 0, why);
    if (result == 0)
        want_all_again(probe);
    return result;
}

static int prepare(struct probe *probe, struct failure *why)
{
    bool keeps_jumps = has_hook_in(probe, HOOK_ARMED);
    int result =
        probe->was_running ? other_run_check(probe, tracee_live_tid(probe->tracee), why) : 0;
    if (result == 0 && !keeps_jumps)
        result = leftovers_remove(probe, why);
    if (result == 0)
        result = probe->ops->prepare(probe, why);
    if (result == 0 && keeps_jumps)
        result = drop_jumps_to_other_gate(probe, why);
    if (result == 0)
        probe->state = PROBE_RECORDING;
    return result == -EAGAIN && probe->retries++ >= PROBE_MAX_RETRIES ? -EBUSY : result;
}

static int explain_seize_error(const struct probe *probe, struct failure *why)
{
    int error = tracee_seize_error(probe->tracee);
    if (tracer_is_rescuing(tracee_tracer(probe->tracee)))
        return fail(why, error, "the process is not traced, so it keeps our jumps, disarmed");
    return access_explain("/proc", tracee_pid(probe->tracee), error, why);
}

/* A process that was armed could not be seized again. The hooks that it has go on working. */
static void skip_new_hooks(struct probe *probe)
{
    struct failure cause;
    explain_seize_error(probe, &cause);
    cause.remedy[0] = '\0';
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (hook->state != HOOK_WANTED && hook->state != HOOK_PLACED)
            continue;
        struct failure why = cause;
        failure_wrap(&why, -EPERM, "cannot stop the process to hook %s", hook->module->path);
        hook_table_skip(probe->hooks, hook, probe->space, &why);
    }
    coverage_check_hooks(probe);
}

/* Scans the modules again, and checks that we may go on with the process. */
static int check_process(struct probe *probe, struct failure *why)
{
    pid_t tid = tracee_live_tid(probe->tracee);
    if (tracee_seize_error(probe->tracee))
        return explain_seize_error(probe, why);
    if (probe->refusal) {
        *why = *probe->refusal;
        return -ENOTSUP;
    }
    bool readable = probe_scan(probe, tid);
    int result = requirements_check_traceable(probe->hooks, probe->space, why);
    if (result == 0 && (!readable || probe_needs_hold(probe)))
        result = access_loss_check(tid, why);
    return result < 0 || readable ? result : fail(why, EIO, "its mappings cannot be read");
}

static int arm(struct probe *probe, struct failure *why)
{
    hook_list *hooks = hook_table_list(probe->hooks);
    int result = check_process(probe, why);
    if (result == 0 && hook_search_puts_off_arming(probe))
        return -EINPROGRESS;
    if (result == 0) {
        coverage_check_hooks(probe);
        coverage_check_modules(probe);
    }
    if (result < 0 || !probe_needs_hold(probe))
        return result;
    result = probe->state == PROBE_PENDING ? prepare(probe, why) : 0;
    VEC_EACH (hook, hooks) {
        if (result == 0 && hook->state == HOOK_WANTED)
            result = place_hook(probe, hook, why);
    }
    /* No thread may resume in the midst of the bytes that a breakpoint replaces. */
    if (result == 0 && has_hook_in(probe, HOOK_PLACED) &&
        !resume_points_visit(probe->tracee, probe_mappings(probe), hooks_detour_pc, hooks))
        result = fail(why, EAGAIN, "a thread cannot be moved out of a hooked function's entry");
    VEC_EACH (hook, hooks) {
        if (result == 0 && hook->state == HOOK_PLACED)
            result = set_breakpoint(probe, hook, why);
    }
    return result;
}

int probe_arm(struct probe *probe, struct failure *why)
{
    bool is_new = probe->state == PROBE_PENDING && !probe->was_running;
    /* The pending events tell whether the loader's thread has waited for this hold. */
    if (probe->state == PROBE_RECORDING)
        probe->ops->poll(probe, tracee_live_tid(probe->tracee));
    if (probe->state == PROBE_RECORDING && tracee_seize_error(probe->tracee)) {
        skip_new_hooks(probe);
        if (!probe_needs_hold(probe))
            return 0;
    }
    int result = arm(probe, why);
    if (result == -EAGAIN && is_new)
        coverage_on_unarmed_start(probe);
    return result;
}

int probe_disarm(struct probe *probe, struct failure *why)
{
    probe_abandon(probe);
    /* The mappings may not fit in the reserve, so after a crash we use those last read. */
    if (patch_log_count(probe->patches) && !tracer_is_rescuing(tracee_tracer(probe->tracee)))
        address_space_read_mappings(probe->space, tracee_live_tid(probe->tracee));
    if (!probe->ops->disarm(probe))
        return fail(why, EAGAIN, "a thread cannot be moved out of our code");
    if (patch_log_count(probe->patches) && tracee_seize_error(probe->tracee)) {
        explain_seize_error(probe, why);
        return -EPERM; /* never -EAGAIN, since a later hold would not try to seize it again */
    }
    int result = patch_undo(probe->patches, probe->tracee, 0, why);
    if (result == 0)
        probe->state = PROBE_DISARMED;
    return result;
}

/* A fork can be reported after its parent has got more breakpoints, which the child then lacks. */
bool probe_can_keep_breakpoints(const struct probe *probe)
{
    if (!probe->parents_gate || has_hook_in(probe, HOOK_PLACED))
        return false;
    VEC_EACH (hook, hook_table_list(probe->hooks)) {
        if (hook->state == HOOK_ARMED &&
            coverage_compare_breakpoint(probe, hook) != BREAKPOINT_IS_THERE)
            return false;
    }
    return true;
}

void probe_give_to_child(struct probe *probe, struct heap *heap, struct mapping_table *mappings)
{
    if (probe->state == PROBE_DISARMED)
        want_all_again(probe);
    probe->heap = heap;
    probe->mappings = mappings;
    probe->state = PROBE_PENDING;
}
