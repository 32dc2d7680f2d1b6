/* A tracee of a hands-off tracer is traced only during its holds. In between the kernel reports
 * nothing, so its end and its exec are found by polling. Private to ptrace/. */
#pragma once

#include "ptrace/tracer.h"

/* All zeros is a tracee whose end or exec needs no polling, or has been reported. */
struct untraced {
    bool is_polled;
    pid_t tid;             /* a thread that had the tracee's memory at the last poll, or 0 */
    uint64_t start_ticks;  /* tells the process from a later one with its pid */
    uint64_t random_bytes; /* the address of AT_RANDOM, whose bytes differ after an exec; or 0 */
    uint64_t due;
};

/* Detaches from a held tracee, and starts to poll it. */
void untraced_begin(struct tracee *tracee);

/* Returns true with a STOP_END or a STOP_EXEC, after which the tracee must be detached. */
bool untraced_poll(struct tracee *tracee, uint64_t now, struct stop *stop);

/* When untraced_poll() must next be called, or NEVER. */
uint64_t untraced_due(const struct tracee *tracee);

/* Whether the threads that a hold has seized belong to a new program, whose exec has yet to be
 * reported. Its code must not be touched. */
bool untraced_holds_new_program(const struct tracee *tracee);
