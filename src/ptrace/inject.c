#include "ptrace/inject.h"

#include <errno.h>
#include <linux/rseq.h>
#include <string.h>
#include <sys/ptrace.h>

#include "procfs/memory.h"
#include "procfs/status.h"
#include "ptrace/injection.h"

/* SIGSYS stays unblocked. If the kernel raised it for one of our calls while it was blocked, it
 * would reset the process's handler. */
#define MASK_DURING_CALLS (~SIGNAL_BIT(SIGSYS))

struct injection *injection_create(void)
{
    return xzalloc(1, sizeof(struct injection));
}

void injection_destroy(struct injection *injection)
{
    free(injection);
}

bool injection_is_under_way(const struct injection *injection)
{
    return injection->is_under_way;
}

pid_t injection_tid(const struct injection *injection)
{
    return injection->tid;
}

int injection_fd(const struct injection *injection)
{
    return injection->fd;
}

uint64_t injection_pc(const struct injection *injection)
{
    return registers_pc(&injection->saved.registers);
}

uint64_t injection_stub(const struct injection *injection)
{
    return injection->stub.start;
}

/* Picks a held thread, preferably the main one. Threads of a CLONE_VM child are avoided, because
 * the child has its own descriptor table. */
static struct thread *choose_thread(const struct tracee *tracee, bool *has_tried_one)
{
    struct thread *chosen = NULL;
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state != THREAD_HELD || (*thread)->is_frozen)
            continue;
        *has_tried_one |= (*thread)->held.was_picked;
        if (!(*thread)->held.was_picked &&
            (!chosen || chosen->pid != tracee->pid || (*thread)->tid == tracee->pid))
            chosen = *thread;
    }
    return chosen;
}

/* If the thread was stopped inside an rseq critical section, moves its saved pc to the abort
 * handler. The kernel would not do so itself, because the thread next resumes in our stub. */
static void abort_rseq(pid_t tid, struct registers *registers)
{
    /* PTRACE_GET_RSEQ_CONFIGURATION and its result, which the headers of Debian 11 lack. */
    enum {
        GET_RSEQ_CONFIGURATION = 0x420f
    };
    struct {
        uint64_t rseq_abi_pointer;
        uint32_t rseq_abi_size, signature, flags, padding;
    } area;
    uint64_t address;
    struct rseq_cs section;
    if (ptrace((int)GET_RSEQ_CONFIGURATION, tid, sizeof area, &area) > 0 && area.rseq_abi_pointer &&
        memory_read(tid, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &address,
                    sizeof address) == 0 &&
        address && memory_read(tid, address, &section, sizeof section) == 0 &&
        registers_pc(registers) - section.start_ip < section.post_commit_offset)
        registers_set_pc(registers, section.abort_ip);
}

static int fail_as_frozen(int error, struct failure *why)
{
    return remedy(why, fail(why, error, "it is frozen, as a paused container is"),
                  "Thaw it first.");
}

/* The thread is at a pause, and stays held unless this fails. */
static int save_context(struct injection *injection, struct thread *thread, struct failure *why)
{
    struct thread_context *saved = &injection->saved;
    int result = injection_read_registers(injection, thread, &saved->registers);
    thread->held = (struct held_facts){.was_picked = true};
    if (result == FROZEN)
        return fail_as_frozen(EAGAIN, why);
    if (result == -ETIMEDOUT)
        return fail(why, EAGAIN, "thread %d does not leave its system call", thread->tid);
    if (result == 0 &&
        ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof saved->signal_mask, &saved->signal_mask) < 0)
        result = -errno;
    if (result == 0)
        result = stub_save_fragile(thread->tid, &saved->fragile);
    if (result < 0)
        return fail(why, -result, "cannot read the state of thread %d: %s", thread->tid,
                    strerror(-result));
    abort_rseq(thread->tid, &saved->registers);
    return 0;
}

int inject_pick_thread(struct injection *injection, struct tracee *tracee, struct failure *why)
{
    int result = -EBUSY;
    for (bool has_tried_one = false; result == -EBUSY;) {
        struct thread *thread = choose_thread(tracee, &has_tried_one);
        if (!thread)
            return has_tried_one ? -ENOSPC : fail_as_frozen(EBUSY, why);
        *injection = (struct injection){tracee, thread->tid, .fd = -1};
        result = save_context(injection, thread, why);
    }
    return result;
}

bool inject_fit_stub(struct injection *injection, struct range room, const char *name)
{
    bool reaches = stub_build(name, &injection->saved, room.start, &injection->code);
    injection->stub = (struct range){room.start, room.start + injection->code.size};
    return reaches && injection->stub.end <= room.end;
}

int inject_begin(struct injection *injection, struct patch_log *log, struct failure *why)
{
    thread_find(injection->tracee->tracer, injection->tid)->held.was_picked = false;
    injection->log = log;
    injection->patches_before = patch_log_count(log);
    const struct stub *code = &injection->code;
    int result = 0;
    for (size_t done = 0; result == 0 && done < code->size; done += PATCH_MAX_BYTES)
        result = patch_apply(log, injection->tracee, injection->stub.start + done,
                             code->bytes + done, min_u64(code->size - done, PATCH_MAX_BYTES), why);
    injection->is_under_way = result == 0;
    return result;
}

long inject_call(struct injection *injection, struct stub_call call)
{
    pid_t tid = injection->tid;
    struct registers registers = injection->saved.registers;
    call.fd = injection->fd;
    stub_prepare(injection->stub.start, &call, &registers);
    if (!injection->error)
        injection->error = registers_write(tid, &registers);
    /* Block signals until the thread's registers are restored. Any that arrive meanwhile are
     * then delivered as they would have been without us. */
    if (!injection->error && !injection->has_set_mask)
        injection->error = injection_set_mask(injection, MASK_DURING_CALLS);
    injection->has_set_mask = true;

    if (injection_run_call(injection, &registers) < 0)
        return injection->error;
    long result = injection->was_diverted ? INJECT_DIVERTED : (long)registers_result(&registers);
    if (call.opens && result >= 0)
        injection->fd = (int)result;
    return result;
}

/* The kernel restarts an interrupted system call only on its signal-delivery path, so the thread
 * must be in a PTRACE_INTERRUPT stop, which is on that path. */
static int restore_state(const struct injection *injection)
{
    thread_consume_report(injection->tid);
    int result = injection_set_mask(injection, injection->saved.signal_mask);
    if (result == 0)
        result = stub_restore_fragile(injection->tid, &injection->saved.fragile);
    return result < 0 ? result : registers_write(injection->tid, &injection->saved.registers);
}

static int restore_thread(struct injection *injection, struct registers *now)
{
    while (!injection->error && !stub_has_closed(injection->stub.start, registers_pc(now)))
        injection_run_call(injection, now);
    const struct registers *saved = &injection->saved.registers;
    bool was_waiting = registers_syscall(saved) >= 0 && result_is_restart(registers_result(saved));
    if (was_waiting && CPU_FORGETS_SYSCALL)
        return injection_restore_call(injection);
    return injection_run_to_pause(injection) < 0 ? injection->error : restore_state(injection);
}

/* A frozen thread still stops for an interrupt. It can be put back unless it has opened our
 * descriptor, which only the stub can close. */
static int restore_frozen_thread(const struct injection *injection, struct thread *thread)
{
    thread->is_frozen = true;
    thread_interrupt(thread);
    struct registers now;
    int status = injection_next_stop(thread);
    if (injection->fd >= 0 || status >> 8 != PTRACE_EVENT_STOP ||
        registers_read(thread->tid, &now) < 0)
        return FROZEN;
    settled_recover_call(thread, &now);
    if (registers_syscall(&now) >= 0 && !result_is_restart(registers_result(&now)))
        return FROZEN;
    thread->group_stopped = (status & 0xff) != SIGTRAP;
    return restore_state(injection);
}

int inject_end(struct injection *injection, struct failure *why)
{
    struct tracee *tracee = injection->tracee;
    struct thread *thread = thread_find(tracee->tracer, injection->tid);
    struct registers now;
    int result = thread ? injection->error : -ESRCH;
    bool frozen = result == FROZEN;
    if (result == 0)
        result = registers_read(injection->tid, &now);
    if (frozen)
        result = restore_frozen_thread(injection, thread);
    else if (result == 0 && range_has(injection->stub, registers_pc(&now)))
        result = restore_thread(injection, &now);
    injection->is_under_way = false;
    if (result == 0) {
        result = patch_undo(injection->log, tracee, injection->patches_before, why);
        patch_log_truncate(injection->log, injection->patches_before);
        return result == 0 && frozen ? fail_as_frozen(EAGAIN, why) : result;
    }

    /* Leave the stub in place: the thread may still run it, and restore its own state that way. */
    patch_log_truncate(injection->log, injection->patches_before);
    if (thread)
        thread_set_state(thread, THREAD_RUNNING);
    if (result == FROZEN || frozen)
        return fail_as_frozen(EBUSY, why);
    return fail(why, -result, "thread %d did not finish a system call of ours: %s", injection->tid,
                strerror(-result));
}
