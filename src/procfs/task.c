#include "procfs/task.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/number.h"
#include "procfs/file.h"

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_USER_WORKER 0x4000
#define FLAGS_FIELD 9

uint64_t task_flags(const char *directory)
{
    return procfs_stat_field(directory, FLAGS_FIELD);
}

/* Older kernels use both flags for other things, so the signal mask is checked too: a worker blocks
 * every signal that can be blocked. The path goes through task/, since /proc/TID/stat would add up
 * the times of all the process's threads. */
bool task_is_kernel_worker(pid_t tid, const struct status *status)
{
    if (status->blocked_signals != ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP)))
        return false;
    char directory[48];
    snprintf(directory, sizeof directory, "/proc/%d/task/%d", tid, tid);
    return task_flags(directory) & (PF_IO_WORKER | PF_USER_WORKER);
}

bool task_is_exiting(pid_t tid)
{
    char directory[48];
    snprintf(directory, sizeof directory, "/proc/%d/task/%d", tid, tid);
    struct status status = status_read(tid);
    return status_has_ended(&status) || (task_flags(directory) & PF_EXITING);
}

/* The file has "running", "-1 SP PC", or "NUMBER ARGUMENT... SP PC". */
bool task_read_kernel_entry(pid_t tid, struct kernel_entry *entry)
{
    char *text = procfs_read(NULL, "/proc/%d/syscall", tid);
    const char *at = text ? strchr(text, ' ') : NULL;
    *entry = (struct kernel_entry){.syscall = at && *text != '-' ? (long)number_at(text, 10) : -1};
    size_t count = 0;
    for (uint64_t word; number_take(&at, 16, &word); entry->pc = word) {
        entry->sp = entry->pc;
        if (entry->syscall >= 0 && count < COUNT_OF(entry->arguments))
            entry->arguments[count++] = word;
    }
    free(text);
    return entry->pc != 0;
}

bool task_is_made_by(long syscall)
{
#ifdef SYS_fork
    if (syscall == SYS_fork || syscall == SYS_vfork)
        return true;
#endif
    return syscall == SYS_clone || syscall == SYS_clone3;
}

/* Containers forbid kcmp(). A forked child has its parent's size, but not its resident file pages,
 * so equal counts of all kinds are taken as one address space. */
bool task_shares_memory(pid_t one, pid_t other)
{
    long order = syscall(SYS_kcmp, one, other, KCMP_VM, 0, 0);
    if (order >= 0 || errno == ESRCH)
        return order == 0;
    char *ours = procfs_read(NULL, "/proc/%d/statm", one);
    char *theirs = procfs_read(NULL, "/proc/%d/statm", other);
    bool same = ours && theirs && ours[0] != '0' && strcmp(ours, theirs) == 0;
    free(ours);
    free(theirs);
    return same;
}
