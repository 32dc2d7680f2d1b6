/* Trap breakpoints: every hooked call stops the thread, and the tracer makes the sampling
 * decision. */
#include <errno.h>

#include "arch/registers.h"
#include "base/clock.h"
#include "base/hash.h"
#include "heap/sampling.h"
#include "probe/frees/frees.h"
#include "probe/mapping_events.h"
#include "probe/slack.h"
#include "procfs/memory.h"
#include "ptrace/resume_points.h"

/* The detour displaces at least one byte more than the trap instruction, so it never jumps back to
 * just after the trap. A pc there therefore always means a hit. */
#define DISPLACED (CPU_TRAP_PC_OFFSET + 1)

/* A call in progress, with a hardware breakpoint on its return address. */
struct watched_call {
    const struct signature *signature; /* NULL in a free slot */
    uint64_t return_pc, return_sp;
    uint64_t size, rate, random, out;
    uint64_t old_address, old_id; /* of the block that is being resized */
    uint64_t order;
    uint32_t call_rate;
    bool sampled;                  /* with RESULT_STRING, true until the size is known */
    struct mapping_record mapping; /* of mmap and its kin */
};

struct thread_watches {
    struct watched_call calls[CPU_HW_BREAKPOINTS];
    uint64_t watched[CPU_HW_BREAKPOINTS];
    uint64_t stepped; /* the pc whose breakpoints are off while the thread steps past it, or 0 */
};

struct trap {
    struct map watches_by_tid; /* struct thread_watches */
    struct map ids;            /* of the sampled blocks, by address */
    uint64_t calls;
    struct throttle throttle;
};

struct placement {
    struct code function;
    struct detour *detour;
    struct failure *why;
};

static int place_detour(void *context, struct range slack)
{
    struct placement *placement = context;
    int result = detour_build(placement->function, DISPLACED, slack.start, placement->detour,
                              placement->why);
    return result == 0 && placement->detour->size > slack.end - slack.start ? -ENOSPC : result;
}

static int trap_check_hook(const struct hook *hook, struct failure *why)
{
    struct detour detour;
    struct code code = hook_entry_code(hook);
    int result = detour_build(code, DISPLACED, code.address, &detour, why);
    /* A jump to an entry is a call, but one to just after its landing pad is none. */
    code.size = CPU_TRAP_SIZE;
    return result < 0 || code.address == hook->code.start ? result
                                                          : hook_check_jumps(hook, code, why);
}

static int trap_prepare(struct probe *probe, struct failure *why)
{
    struct trap *trap = probe->trap;
    (void)why;
    probe_start_sampling(probe, &trap->throttle);
    return 0;
}

static int trap_place(struct probe *probe, struct hook *hook, struct failure *why)
{
    struct detour detour;
    struct placement placement = {hook_entry_code(hook), &detour, why};
    int result = slack_offer(probe, hook->module, place_detour, &placement);
    if (result == -ENOSPC || result == -ERANGE)
        return fail(why, ENOTSUP, "there are no unused bytes near it for its first instruction");
    if (result < 0)
        return result;

    hook->detour = detour;
    hook->breakpoint_size = CPU_TRAP_SIZE;
    memcpy(hook->breakpoint, CPU_TRAP, CPU_TRAP_SIZE);
    return patch_apply(probe->patches, probe->tracee, detour.address, detour.bytes, detour.size,
                       why);
}

static bool can_read_code(const struct probe *probe)
{
    char byte;
    return address_space_read(probe->space, patch_log_range(probe->patches, 0).start, &byte, 1) !=
           -EPERM;
}

/* Traps that we cannot read cannot be removed either, so no thread is moved back to them. */
static bool trap_disarm(struct probe *probe)
{
    for (size_t i = 0; i < tracee_thread_count(probe->tracee); i++)
        registers_clear_hw_breakpoints(thread_tid(tracee_thread_at(probe->tracee, i)));
    return !patch_log_count(probe->patches) || !can_read_code(probe) ||
           resume_points_visit(probe->tracee, probe_mappings(probe), hooks_original_pc,
                               hook_table_list(probe->hooks));
}

/* A thread that has not stopped since the disarming still has its hardware breakpoints. */
static bool trap_needs_tracer(const struct probe *probe)
{
    for (size_t i = 0; i < tracee_thread_count(probe->tracee); i++) {
        const struct thread_watches *watches = map_find(
            &probe->trap->watches_by_tid, (uint64_t)thread_tid(tracee_thread_at(probe->tracee, i)));
        for (size_t watch = 0; watches && watch < CPU_HW_BREAKPOINTS; watch++) {
            if (watches->watched[watch] || watches->stepped)
                return true;
        }
    }
    return probe_has_patches(probe);
}

/* Takes a block out of the table. Returns its id, or 0 if it was not sampled. */
static uint64_t take_block(struct trap *trap, uint64_t address)
{
    uint64_t id = 0;
    if (address)
        map_remove(&trap->ids, address, &id);
    return id;
}

static void free_block(struct probe *probe, uint64_t id)
{
    if (id)
        frees_end_block(probe, id, ++probe->group->last_id);
}

/* `id` is that of the block at `address`, or 0. The thread is at the hook's entry. */
static struct freeing_stack *report_free_call(struct probe *probe, const struct hook *hook,
                                              const struct registers *registers, uint64_t address,
                                              uint64_t id)
{
    return frees_on_call(probe, &(struct free_event){hook->code.start, address,
                                                     registers_caller_sp(registers),
                                                     ++probe->group->last_id, id,
                                                     .ends_block = hook->spec.role == ROLE_FREE});
}

static void put_block(struct probe *probe, uint64_t address, uint64_t id)
{
    struct trap *trap = probe->trap;
    uint64_t *slot = map_insert(&trap->ids, address);
    free_block(probe, *slot);
    *slot = id;
}

/* Stops watching a call that failed, or was left by longjmp or an exception. The block that it was
 * resizing, if any, is still live. */
static void abandon(struct probe *probe, struct watched_call *call)
{
    if (call->signature && call->old_id)
        put_block(probe, call->old_address, call->old_id);
    call->signature = NULL;
}

static void note_unseen_call(struct probe *probe, const char *cause, int result)
{
    heap_note_unseen_calls(probe->heap);
    warnings_add(probe->group->settings.warnings, "samples were lost, because %s: %s", cause,
                 strerror(-result));
}

static void update_watches(struct probe *probe, pid_t tid, struct thread_watches *watches)
{
    uint64_t wanted[CPU_HW_BREAKPOINTS];
    for (size_t i = 0; i < CPU_HW_BREAKPOINTS; i++)
        wanted[i] = watches->calls[i].signature && watches->calls[i].return_pc != watches->stepped
                        ? watches->calls[i].return_pc
                        : 0;
    int result = registers_set_hw_breakpoints(tid, watches->watched, wanted);
    if (result >= 0 || result == -ESRCH)
        return;
    note_unseen_call(probe, "a debug register could not be set", result);
    for (size_t i = 0; i < CPU_HW_BREAKPOINTS; i++) {
        if (wanted[i] && watches->calls[i].old_id)
            heap_note_unseen_frees(probe->heap);
    }
}

/* The slot for a new call: a free one, or else the oldest. NULL if a watched call has tail-called
 * this function, since the request has already had its draw. */
static struct watched_call *slot_for(struct probe *probe, struct thread_watches *watches,
                                     const struct watched_call *new)
{
    struct watched_call *oldest = watches->calls;
    for (struct watched_call *call = watches->calls; call < watches->calls + CPU_HW_BREAKPOINTS;
         call++) {
        if (call->signature && call->return_sp == new->return_sp) {
            if (call->return_pc == new->return_pc && call->signature != new->signature)
                return NULL;
            abandon(probe, call);
        }
        if (oldest->signature && (!call->signature || call->order < oldest->order))
            oldest = call;
    }
    return oldest;
}

static uint64_t argument(pid_t tid, const struct registers *registers, unsigned number)
{
    return number ? registers_argument(tid, registers, number) : 0;
}

static void on_mapping_entry(struct probe *probe, pid_t tid, struct watched_call *call,
                             const struct registers *registers)
{
    call->mapping = (struct mapping_record){
        argument(tid, registers, 1),
        argument(tid, registers, 2),
        argument(tid, registers, 3),
        call->order,
        .fourth = (uint32_t)argument(tid, registers, 4),
        .role = call->signature->spec.role,
    };
    if (call->mapping.role == ROLE_REMAP)
        mapping_events_report(probe, &(struct mapping_event){call->mapping, .serial = call->order});
    free_block(probe, call->old_id);
    call->old_id = 0;
    if (!call->signature->spec.size) {
        call->sampled = true;
        call->rate = call->call_rate = 1;
    }
}

static void on_watched_entry(struct probe *probe, pid_t tid, const struct hook *hook,
                             const struct registers *registers)
{
    struct trap *trap = probe->trap;
    const struct call_spec *spec = &hook->spec;
    struct watched_call call = {.signature = hook->signature, .order = ++trap->calls};
    int result = registers_return(tid, registers, &call.return_pc, &call.return_sp);
    if (result < 0 && result != -ESRCH) {
        note_unseen_call(probe, "its stack could not be read", result);
        if (spec->block)
            heap_note_unseen_frees(probe->heap);
    }
    if (result < 0)
        return;
    struct thread_watches *watches = map_insert(&trap->watches_by_tid, (uint64_t)tid);
    struct watched_call *slot = slot_for(probe, watches, &call);
    if (!slot || argument(tid, registers, spec->buffer))
        return;

    call.size = call_spec_request(spec, argument(tid, registers, spec->size),
                                  argument(tid, registers, spec->count));
    call.out = argument(tid, registers, spec->out);
    call.rate = trap->throttle.rate;
    call.call_rate = throttle_call_rate(&trap->throttle);
    uint64_t random = random_next(&probe->group->random);
    call.random = random < trap->throttle.least_chance ? 0 : random;
    call.sampled =
        spec->result == RESULT_STRING || sampling_chooses(call.size, call.rate, call.random);
    call.old_address = argument(tid, registers, spec->block);
    call.old_id = take_block(trap, call.old_address);
    if (call_spec_is_of_mappings(spec))
        on_mapping_entry(probe, tid, &call, registers);
    else
        report_free_call(probe, hook, registers, call.old_address, call.old_id);
    if (call.sampled || call.old_id || spec->tail_calls || call_spec_is_of_mappings(spec)) {
        abandon(probe, slot);
        *slot = call;
    }
    update_watches(probe, tid, watches);
}

/* Only a hold keeps the loader's thread from running a library whose symbols have yet to come. */
static void on_loader(struct probe *probe)
{
    probe_rescan(probe);
    if (probe->search.is_due && tracee_is_running(probe->tracee))
        tracee_hold(probe->tracee);
}

static void on_free(struct probe *probe, pid_t tid, const struct hook *hook,
                    const struct registers *registers)
{
    uint64_t block = argument(tid, registers, hook->spec.block);
    struct freeing_stack *kept =
        report_free_call(probe, hook, registers, block, take_block(probe->trap, block));
    struct frame_registers caller;
    if (!kept || registers_caller_frame(tid, registers, &caller) < 0)
        return;
    uint8_t copy[FREE_COPY_SIZE];
    address_space_use_thread(probe->space, tid);
    freeing_stack_set_copy(
        kept, &caller, copy,
        address_space_read_some(probe->space, caller.value[CPU_FRAME_SP], copy, sizeof copy));
}

static void on_entry(struct probe *probe, pid_t tid, const struct hook *hook,
                     const struct registers *registers)
{
    if (hook->spec.role == ROLE_LOADER)
        on_loader(probe);
    else if (hook->spec.role == ROLE_FREE)
        on_free(probe, tid, hook, registers);
    else if (call_spec_allocates(&hook->spec) || call_spec_is_of_mappings(&hook->spec))
        on_watched_entry(probe, tid, hook, registers);
    else
        coverage_on_opaque_call(probe, hook->code.start);
}

/* Whether the stack is nested in a watched call. That call may have made a tail call and left no
 * frame, so it is recognized by its return address and stack pointer. */
static bool is_within_call(const struct thread_watches *watches, const struct stack *stack)
{
    for (const struct watched_call *call = watches->calls;
         call < watches->calls + CPU_HW_BREAKPOINTS; call++) {
        for (size_t i = 0; call->signature && i < stack->uninterrupted; i++) {
            if (stack->sp[i] == call->return_sp && stack->frames[i].address == call->return_pc - 1)
                return true;
        }
    }
    return false;
}

static uint64_t new_block(struct probe *probe, pid_t tid, const struct watched_call *call,
                          const struct registers *registers)
{
    uint64_t block = registers_result(registers);
    if (!call->signature->spec.out)
        return call_spec_block(&call->signature->spec, block, call->size, call->old_address);
    if ((int)block != 0)
        return 0;
    int result = memory_read(tid, call->out, &block, sizeof block);
    if (result < 0 && result != -ESRCH)
        note_unseen_call(probe, "a call's result could not be read", result);
    return result < 0 ? 0 : block;
}

/* The size of a string with its NUL, or 0 if it cannot be read. */
static uint64_t string_size(const struct probe *probe, uint64_t string)
{
    char bytes[256];
    for (uint64_t at = string;;) {
        size_t size = address_space_read_some(probe->space, at, bytes, sizeof bytes);
        const char *end = memchr(bytes, 0, size);
        if (end || !size)
            return end ? at - string + (uint64_t)(end - bytes) + 1 : 0;
        at += size;
    }
}

static void on_return(struct probe *probe, pid_t tid, struct thread_watches *watches,
                      struct watched_call *slot, const struct registers *registers)
{
    uint64_t block = new_block(probe, tid, slot, registers);
    if (call_spec_keeps_old(&slot->signature->spec, slot->size, block)) {
        abandon(probe, slot);
        return;
    }
    struct watched_call call = *slot;
    slot->signature = NULL;
    if (block && call.signature->spec.result == RESULT_STRING) {
        address_space_use_thread(probe->space, tid);
        call.size = string_size(probe, block);
        call.sampled = sampling_chooses(call.size, call.rate, call.random);
        if (!call.size)
            note_unseen_call(probe, "a call's result could not be read", -EFAULT);
    }
    struct unwind_request request = {UNWIND_STOPPED_AT_RETURN, .tid = tid};
    const struct stack *stack = block && call.sampled ? probe_unwind_sample(probe, &request) : NULL;
    if (!stack || is_within_call(watches, stack)) {
        struct freeing_stack *kept = frees_end_block(probe, call.old_id, ++probe->group->last_id);
        stack = kept ? probe_unwind_sample(probe, &request) : NULL;
        if (stack)
            freeing_stack_set_frames(kept, stack_trace_of(stack));
        return;
    }
    frees_note_resize(probe, call.old_id, ++probe->group->last_id, stack_trace_of(stack));
    uint64_t now = clock_now();
    const char *thread =
        thread_names_find(probe->thread_names, probe->tracee, (struct caller){.tid = tid}, now);
    throttle_spend(&probe->trap->throttle, call.size);
    uint64_t id = call.signature->spec.never_freed ? 0 : ++probe->group->last_id;
    if (id)
        put_block(probe, block, id);
    struct allocation allocation = {id,
                                    call.size,
                                    call.rate,
                                    stack_trace_of(stack),
                                    .time = now,
                                    call.call_rate,
                                    block,
                                    thread,
                                    call.old_address != 0,
                                    call.old_id};
    if (!heap_allocate(probe->heap, &allocation))
        take_block(probe->trap, block);
}

static void on_mapping_return(struct probe *probe, pid_t tid, const struct thread_watches *watches,
                              struct watched_call *call, uint64_t result)
{
    bool draws = call->signature->spec.size;
    call->signature = NULL;
    bool has_failed = call->mapping.role == ROLE_UNMAP ? (int)result != 0 : result == UINT64_MAX;
    if (has_failed && call->mapping.role != ROLE_REMAP)
        return;
    struct mapping_event event = {call->mapping,
                                  ++probe->trap->calls,
                                  result,
                                  clock_now(),
                                  .id = ++probe->group->last_id,
                                  .rate = call->rate,
                                  .call_rate = call->call_rate};
    struct stack_trace trace;
    event.record.has_returned = true;
    event.record.return_address = call->return_pc;
    if (!has_failed && call->mapping.role != ROLE_UNMAP && call->sampled) {
        struct unwind_request request = {UNWIND_STOPPED_AT_RETURN, .tid = tid};
        const struct stack *stack = probe_unwind_sample(probe, &request);
        event.record.weight = 1;
        if (stack && !is_within_call(watches, stack)) {
            trace = stack_trace_of(stack);
            event.stack = &trace;
        }
        event.thread = thread_names_find(probe->thread_names, probe->tracee,
                                         (struct caller){.tid = tid}, event.time);
    }
    if (draws && event.stack)
        throttle_spend(&probe->trap->throttle, call->size);
    mapping_events_report(probe, &event);
}

/* A breakpoint stays at the pc if an outer call returns there too, and may trap again at once. */
static void step_past_watch(struct thread_watches *watches, const struct thread *thread,
                            uint64_t pc)
{
    for (size_t i = 0; CPU_HW_BREAKPOINT_REPEATS && i < CPU_HW_BREAKPOINTS; i++) {
        if (watches->calls[i].signature && watches->calls[i].return_pc == pc) {
            watches->stepped = pc;
            thread_step_once(thread);
        }
    }
}

/* Any signal ends a step, made or not. Returns whether this one is the step's own. */
static bool end_step(struct probe *probe, pid_t tid, const siginfo_t *signal)
{
    struct thread_watches *watches = map_find(&probe->trap->watches_by_tid, (uint64_t)tid);
    if (!watches || !watches->stepped)
        return false;
    watches->stepped = 0;
    if (probe->state == PROBE_RECORDING)
        update_watches(probe, tid, watches);
    return signal->si_signo == SIGTRAP && signal->si_code == TRAP_TRACE;
}

static void on_watch(struct probe *probe, const struct thread *thread,
                     const struct registers *registers)
{
    pid_t tid = thread_tid(thread);
    struct thread_watches *watches = map_find(&probe->trap->watches_by_tid, (uint64_t)tid);
    if (!watches)
        return;
    for (struct watched_call *call = watches->calls; call < watches->calls + CPU_HW_BREAKPOINTS;
         call++) {
        if (!call->signature || call->return_pc != registers_pc(registers) ||
            call->return_sp != registers_sp(registers))
            continue;
        if (call_spec_is_of_mappings(&call->signature->spec))
            on_mapping_return(probe, tid, watches, call, registers_result(registers));
        else
            on_return(probe, tid, watches, call, registers);
    }
    step_past_watch(watches, thread, registers_pc(registers));
    update_watches(probe, tid, watches);
}

static bool trap_on_signal(struct probe *probe, const struct thread *thread,
                           const siginfo_t *signal)
{
    if (end_step(probe, thread_tid(thread), signal))
        return true;
    struct registers registers;
    if (signal->si_signo != SIGTRAP || registers_read(thread_tid(thread), &registers) < 0)
        return false;
    if (signal->si_code == TRAP_HWBKPT) {
        if (probe->state == PROBE_RECORDING)
            on_watch(probe, thread, &registers);
        else if (CPU_HW_BREAKPOINT_REPEATS)
            registers_clear_hw_breakpoints(thread_tid(thread));
        return true;
    }

    /* Standard signals do not queue, so a SIGTRAP from kill() may have merged with the
     * breakpoint's. Then we handle the hit, and also pass the signal on. */
    bool by_breakpoint = signal->si_code > 0;
    uint64_t pc = registers_pc(&registers);
    const struct hook *hook =
        hooks_with_breakpoint_at(hook_table_list(probe->hooks), pc - CPU_TRAP_PC_OFFSET);
    if (hook) {
        registers_set_pc(&registers, hook->detour.address);
        registers_write(thread_tid(thread), &registers);
        if (probe->state == PROBE_RECORDING)
            on_entry(probe, thread_tid(thread), hook, &registers);
        return by_breakpoint;
    }
    /* A pc at the start of a detour means that we crashed while handling this hit. */
    VEC_EACH (other, hook_table_list(probe->hooks)) {
        if (other->detour.address == pc)
            return by_breakpoint;
    }
    return false;
}

/* Every event arrives as a ptrace stop. But only a hold keeps the loader's thread waiting. */
static bool trap_poll(struct probe *probe, pid_t tid)
{
    (void)tid;
    if (tracee_hold_has_lapsed(probe->tracee))
        coverage_on_early_run(probe);
    return false;
}

static uint64_t trap_latest_id(const struct probe *probe)
{
    return probe->group->last_id;
}

static void trap_visit_blocks(const struct probe *probe, block_visitor *visit, void *context)
{
    const struct map *ids = &probe->trap->ids;
    MAP_EACH (slot, ids)
        visit(context, ids->keys[slot], *(uint64_t *)map_value_at(ids, slot));
}

static void trap_forget(struct probe *probe, const struct map *ids)
{
    struct trap *trap = probe->trap;
    struct map kept = MAP_OF(uint64_t);
    MAP_EACH (slot, &trap->ids) {
        uint64_t id = *(uint64_t *)map_value_at(&trap->ids, slot);
        if (!map_find(ids, id))
            *(uint64_t *)map_insert(&kept, trap->ids.keys[slot]) = id;
    }
    map_clear(&trap->ids);
    trap->ids = kept;
}

static void trap_on_thread_exit(struct probe *probe, const struct thread *thread)
{
    if (probe->state == PROBE_RECORDING)
        map_remove(&probe->trap->watches_by_tid, (uint64_t)thread_tid(thread), NULL);
}

static void trap_create(struct probe *probe)
{
    probe->trap = xzalloc_aligned(_Alignof(struct trap), sizeof(struct trap));
    probe->trap->watches_by_tid = MAP_OF(struct thread_watches);
    probe->trap->ids = MAP_OF(uint64_t);
}

static void trap_destroy(struct probe *probe)
{
    map_clear(&probe->trap->watches_by_tid);
    map_clear(&probe->trap->ids);
    free(probe->trap);
}

static const struct probe_ops OPS = {
    .create = trap_create,
    .destroy = trap_destroy,
    .check_hook = trap_check_hook,
    .prepare = trap_prepare,
    .place = trap_place,
    .disarm = trap_disarm,
    .poll = trap_poll,
    .forget = trap_forget,
    .latest_id = trap_latest_id,
    .visit_blocks = trap_visit_blocks,
    .on_signal = trap_on_signal,
    .on_thread_exit = trap_on_thread_exit,
    .needs_tracer = trap_needs_tracer,
};

const struct probe_kind PROBE_TRAP = {
    .name = "trap",
    .caveat = "trap breakpoints stop the target at every call, which is very slow; if this tool is "
              "killed with SIGKILL, so is the target; and a thread that blocks SIGTRAP has it "
              "unblocked, and the target's handler for it reset",
    .has_traps = true,
    .ops = &OPS,
};
