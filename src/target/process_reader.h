/* A reader of a running process. It needs permission to trace the process, but not to be its
 * tracer. */
#pragma once

#include "procfs/memory_handle.h"
#include "target/reader.h"

/* `tid` is a thread of process `pid` that still has its memory. Returns 0 or -errno. The reader has
 * no mappings before its first refresh. */
MUST_CHECK int process_reader_open(pid_t pid, pid_t tid, struct reader **reader);

/* A handle on the same memory, for reading alone. It lasts as long as the reader. */
const struct memory_handle *process_reader_handle(const struct reader *reader);
