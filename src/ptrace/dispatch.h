/* Syscall user dispatch lets a thread, as in Wine or an emulator, turn the system calls of all but
 * some of its code into SIGSYS. Ours would be among them. */
#pragma once

#include "ptrace/tracer.h"

/* Whether a stopped thread has it on. Kernels before 6.4 do not say, and give false. */
bool dispatch_is_on_in(pid_t tid);

/* The same for any held thread of the tracee. */
bool dispatch_is_on(const struct tracee *tracee);

/* Whether the signal was raised in place of a system call that was made in `code`: by syscall user
 * dispatch, or by a seccomp filter. If so, makes that call of the stopped thread fail with EPERM,
 * and the caller must not pass the signal on. */
bool dispatch_fail_call(pid_t tid, const siginfo_t *signal, struct range code);
