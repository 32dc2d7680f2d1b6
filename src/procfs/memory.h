/* The memory of another process, through one of its live threads. That needs permission to trace
 * the process, but no stop. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Reads up to the first page that cannot be read. Returns how many bytes that gave. */
size_t memory_read_some(pid_t tid, uint64_t address, void *bytes, size_t size);

/* The rest return 0 or -errno. */
MUST_CHECK int memory_read(pid_t tid, uint64_t address, void *bytes, size_t size);

/* Works only on writable mappings. ptrace/poke.h writes to code. */
MUST_CHECK int memory_write(pid_t tid, uint64_t address, const void *bytes, size_t size);
