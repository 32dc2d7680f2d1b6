#include "session/heaps/accounts.h"

#include <stdio.h>

#include "procfs/memory_usage.h"

#define LEAST_ROOM (UINT64_C(16) << 20)

void accounts_point_to_inspect(struct memory_account *account, pid_t pid, const char *reason)
{
    snprintf(account->note, sizeof account->note,
             "%s; cmemprof-attach inspect -p %d reads its heap", reason, pid);
}

static const char *why_stopped(const struct progress *progress)
{
    return progress->state == PROGRESS_CANCELLED ? "the reading was cancelled"
                                                 : "the time for reading it ran out";
}

bool accounts_may_walk(struct memory_account *account, pid_t pid, struct progress *progress)
{
    const char *reason = !progress_advance(progress, 0)            ? why_stopped(progress)
                         : memory_room_read(pid).free < LEAST_ROOM ? "memory is near its limit"
                                                                   : NULL;
    if (reason)
        accounts_point_to_inspect(account, pid, reason);
    return !reason;
}

void accounts_walk(struct memory_account *account, pid_t pid, struct reader *reader,
                   const char *allocator, struct heap_layout *layout, struct progress *progress)
{
    struct memory_account read = account_read(reader, allocator, layout, progress);
    if (!read.was_made) {
        snprintf(account->note, sizeof account->note,
                 "it ended, or called exec, before its heap was read");
        return;
    }
    *account = read;
    if (progress_has_stopped(progress) && read.allocator == HEAP_UNKNOWN)
        accounts_point_to_inspect(account, pid, why_stopped(progress));
}
