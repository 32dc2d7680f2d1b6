/* The state of an injection, and the running of its thread from one stop to the next. The tracer's
 * loop sees none of those stops. */
#pragma once

#include "ptrace/inject.h"
#include "ptrace/internal.h"

/* The error of a thread that sleeps where none of our calls can: in cgroup v2's freezer. */
#define FROZEN (-EHOSTDOWN)

struct injection {
    struct tracee *tracee;
    pid_t tid;
    int fd; /* the descriptor that we opened in the process, or -1 */
    struct patch_log *log;
    size_t patches_before;
    struct range stub;
    struct stub code;
    struct thread_context saved;
    bool is_under_way;
    bool has_set_mask; /* to MASK_DURING_CALLS */
    bool was_diverted; /* the last call raised SIGSYS instead */
    int error;         /* why we have lost control of the thread, or 0 */
};

/* The status of the thread's next stop, or -errno. */
int injection_next_stop(const struct thread *thread);

/* All the rest return 0 or -errno. */

int injection_set_mask(const struct injection *injection, uint64_t mask);

/* Resumes the thread until it has made a call, or until a PTRACE_EVENT_STOP. */
int injection_run_call(struct injection *injection, struct registers *after);
int injection_run_to_pause(struct injection *injection);

/* Reads the registers of a held thread. If it waits in a system call, their result says how the
 * kernel would restart that. The thread is held again afterwards, unless that has timed out. */
MUST_CHECK int injection_read_registers(struct injection *injection, struct thread *thread,
                                        struct registers *registers);

/* With CPU_FORGETS_SYSCALL, takes a thread from the stub back to a pause in its interrupted call.
 */
MUST_CHECK int injection_restore_call(struct injection *injection);
