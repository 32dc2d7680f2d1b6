/* Remote system calls: a thread of a held tracee makes them for us, through a stub that we patch
 * into its code. If we die at any point, the stub itself restores the thread's registers and signal
 * mask. */
#pragma once

#include <errno.h>

#include "arch/stub.h"
#include "ptrace/patch.h"

/* An injection can be reused: each inject_pick_thread() starts a new series of calls. */
struct injection;

struct injection *injection_create(void);
void injection_destroy(struct injection *injection);

/* Picks a thread, and saves its state. Each call in one hold picks another, until one of them has
 * begun an injection. Fails with -ENOSPC, and no cause, if none is left. */
MUST_CHECK int inject_pick_thread(struct injection *injection, struct tracee *tracee,
                                  struct failure *why);

/* Builds that thread's stub for `room`, which is executable memory that nothing uses, with `name`
 * at its start. False if the room is too small, or too far from the thread. */
bool inject_fit_stub(struct injection *injection, struct range room, const char *name);

/* Writes the stub that has fitted. After success, call inject_end(). */
MUST_CHECK int inject_begin(struct injection *injection, struct patch_log *log,
                            struct failure *why);

/* The result of a call that syscall user dispatch or a seccomp filter turned into SIGSYS. The
 * process does not get that signal. */
#define INJECT_DIVERTED (-ENOEXEC)

/* Returns the call's result, or -errno. With `call.opens`, the result is a descriptor, which
 * inject_end() closes. */
long inject_call(struct injection *injection, struct stub_call call);

/* Puts the thread and the stub's memory back as they were. It may be called again after a crash at
 * any point, once the tracee is held. After -EAGAIN the thread was frozen, and the next injection
 * picks another. */
MUST_CHECK int inject_end(struct injection *injection, struct failure *why);

/* True between inject_begin() and inject_end(). */
bool injection_is_under_way(const struct injection *injection);

/* The thread that was last picked, where it was, its stub, and the descriptor that it opened or -1.
 */
pid_t injection_tid(const struct injection *injection);
uint64_t injection_pc(const struct injection *injection);
uint64_t injection_stub(const struct injection *injection);
int injection_fd(const struct injection *injection);
