/* Threads that stand still without a ptrace stop: in a core file, or in the kernel. */
#pragma once

#include "session/threads/description.h"
#include "unwind/unwinder.h"

/* For a thread of a core file. */
struct recorded_thread thread_describe_still(const struct address_space *space,
                                             struct unwinder *unwinder, pid_t tid,
                                             const struct registers *registers);

/* For a thread of a process that is in no ptrace stop. If it waits in the kernel, /proc gives some
 * of its registers, so its stack may be truncated. Otherwise its stack is lost. */
struct recorded_thread thread_describe_unstopped(const struct address_space *space,
                                                 struct unwinder *unwinder, pid_t tid);
