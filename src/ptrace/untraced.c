#include "ptrace/untraced.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/wait_status.h"
#include "procfs/memory.h"
#include "procfs/process.h"
#include "procfs/start_time.h"
#include "ptrace/internal.h"

/* A new program runs unhooked for about this long. */
#define POLL_PERIOD (20 * MILLISECOND)

#define AT_RANDOM_SIZE 16

void untraced_begin(struct tracee *tracee)
{
    struct untraced *untraced = &tracee->untraced;
    pid_t tid = tracee_live_tid(tracee);
    if (!untraced->is_polled)
        untraced->start_ticks = procfs_start_ticks(tracee->pid);
    if (!untraced->random_bytes)
        untraced->random_bytes = procfs_auxv(tid, AT_RANDOM);
    untraced->is_polled = true;
    untraced->tid = tid;
    tracee->all_seized = false;
    tracee->seize_error = 0;
    tracee_set_mode(tracee, TRACEE_UNTRACED);
    tracee_detach_held(tracee);
}

/* Fails with -ESRCH once no task has that address space. */
static int read_random_bytes(const struct tracee *tracee, const struct memory_handle *handle,
                             uint8_t *bytes)
{
    return memory_handle_read_forced(handle, tracee->untraced.random_bytes, bytes, AT_RANDOM_SIZE);
}

/* The old address space may outlive an exec, in a child that shares it. A thread whose memory we
 * may no longer open is taken to have that space for as long as it exists. */
static bool has_other_memory(const struct tracee *tracee, pid_t tid)
{
    uint8_t ours[AT_RANDOM_SIZE], its[AT_RANDOM_SIZE];
    int result = read_random_bytes(tracee, &tracee->memory, ours);
    if (result < 0)
        return result == -ESRCH;
    struct memory_handle handle = memory_handle_open(tid);
    result = read_random_bytes(tracee, &handle, its);
    memory_handle_close(&handle);
    return result == -EFAULT || (result == 0 && memcmp(ours, its, sizeof ours) != 0);
}

/* This precedes every drain, so it opens no file. False proves nothing. */
static bool is_unchanged(const struct tracee *tracee)
{
    uint8_t ours[AT_RANDOM_SIZE], its[AT_RANDOM_SIZE];
    pid_t tid = tracee->untraced.tid;
    if (!tid || read_random_bytes(tracee, &tracee->memory, ours) < 0 ||
        (tid != tracee->pid && tgkill(tracee->pid, tid, 0) < 0 && errno == ESRCH))
        return false;
    int result = memory_read(tid, tracee->untraced.random_bytes, its, sizeof its);
    return result == -EPERM || (result == 0 && memcmp(ours, its, sizeof ours) == 0);
}

static struct stop report_exec(struct tracee *old, pid_t tid)
{
    struct tracee *tracee = tracee_create(old->tracer, old->pid);
    tracee->untraced = (struct untraced){true, tid, .start_ticks = old->untraced.start_ticks};
    tracee->all_seized = false;
    tracee_set_mode(tracee, TRACEE_UNTRACED);
    return (struct stop){.kind = STOP_EXEC, .tracee = old, .child = tracee};
}

static bool needs_poll(const struct tracee *tracee)
{
    return tracee->untraced.is_polled && tracee->mode != TRACEE_HELD && !tracee_traced_tid(tracee);
}

bool untraced_poll(struct tracee *tracee, uint64_t now, struct stop *stop)
{
    struct untraced *untraced = &tracee->untraced;
    if (!needs_poll(tracee))
        return false;
    untraced->due = now + POLL_PERIOD;
    if (is_unchanged(tracee))
        return false;

    pid_t pid = tracee->pid, tid = procfs_live_thread(pid);
    uint64_t start_ticks = procfs_start_ticks(pid);
    untraced->tid = 0;
    if (procfs_is_over(pid) || (start_ticks && start_ticks != untraced->start_ticks)) {
        if (tracee->threads.count)
            return false; /* the kernel is about to report its end, with the status */
        *stop = (struct stop){STOP_END, tracee, .pid = pid, .status = WAIT_STATUS_UNKNOWN};
        return true;
    }
    /* With hidepid, /proc does not show a process that has changed its user. */
    if (!start_ticks)
        tid = pid;
    if (!tid || !has_other_memory(tracee, tid)) {
        untraced->tid = tid;
        return false;
    }
    *stop = report_exec(tracee, tid);
    return true;
}

uint64_t untraced_due(const struct tracee *tracee)
{
    return needs_poll(tracee) ? tracee->untraced.due : NEVER;
}

bool untraced_holds_new_program(const struct tracee *tracee)
{
    pid_t tid = tracee->untraced.is_polled ? tracee_traced_tid(tracee) : 0;
    return tid && has_other_memory(tracee, tid);
}
