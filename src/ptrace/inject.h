/* System calls made by a thread of a held tracee. Our death at any point leaves the thread on its
 * way home. */
#pragma once

#include "arch/stub.h"
#include "ptrace/patch.h"

struct injection {
    struct tracee *tracee; /* NULL unless it is under way */
    pid_t tid;
    struct patch_log *log;
    size_t patches_before;
    uint64_t stub; /* starts with the name */
    struct registers saved_registers;
    uint64_t signal_mask;
    int fd;    /* the descriptor that we opened in the process, or -1 */
    int error; /* why the thread is no longer in our hands */
};

/* Borrows a thread. `stub` is STUB_SIZE bytes of executable memory that nothing uses. After success
 * call inject_end(). */
MUST_CHECK int inject_begin(struct injection *injection, struct tracee *tracee,
                            struct patch_log *log, uint64_t stub, const char *name,
                            struct failure *why);

/* Returns the call's result, or -errno. With `opens`, that is kept in `fd`. */
long inject_call(struct injection *injection, struct stub_call call);

/* Closes `fd`, and puts the thread and the stub's memory back as they were. It may be
 * called again after a crash at any point, once the tracee is held. */
MUST_CHECK int inject_end(struct injection *injection, struct failure *why);
