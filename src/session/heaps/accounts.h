/* The account of a profiled process that still runs: from its heap if there is memory and time for
 * that, and otherwise from the kernel's figures. */
#pragma once

#include "inspect/account.h"

/* Sets the note of an account that has only the kernel's figures. `reason` is a clause. */
void accounts_point_to_inspect(struct memory_account *account, pid_t pid, const char *reason);

/* Whether the heap may be read now. If not, `account` gets a note. */
bool accounts_may_walk(struct memory_account *account, pid_t pid, struct progress *progress);

/* Replaces `account`, which has the kernel's figures, unless the process is gone. `layout` is as
 * for account_read(). */
void accounts_walk(struct memory_account *account, pid_t pid, struct reader *reader,
                   const char *allocator, struct heap_layout *layout, struct progress *progress);
