/* The memory of a traced process, through one of its live threads. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Reads up to the first page that cannot be read. Returns how many bytes that gave. */
size_t memory_read_some(pid_t tid, uint64_t address, void *bytes, size_t size);

/* The rest return 0 or -errno. */
MUST_CHECK int memory_read(pid_t tid, uint64_t address, void *bytes, size_t size);

/* For memory that the process may write itself. */
MUST_CHECK int memory_write(pid_t tid, uint64_t address, const void *bytes, size_t size);

/* For any memory, through a stopped thread. Up to 8 bytes within a page are written at once, so
 * our death cannot tear them. */
MUST_CHECK int memory_poke(pid_t tid, uint64_t address, const void *bytes, size_t size);
