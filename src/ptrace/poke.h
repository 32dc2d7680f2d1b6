/* Writing to any memory of a traced process, read-only code included. */
#pragma once

#include "ptrace/tracer.h"

/* `tid` must be in a ptrace stop. Up to 8 bytes within a page are written by one system call, so
 * they are not left half written if we are killed. Returns 0 or -errno. */
MUST_CHECK int memory_poke(pid_t tid, uint64_t address, const void *bytes, size_t size);

/* The same for a held tracee, even if we have lost access to it or none of its threads has
 * stopped. */
MUST_CHECK int tracee_poke(const struct tracee *tracee, uint64_t address, const void *bytes,
                           size_t size);
