/* Access to a process's memory and mappings that outlasts our permission to trace it.
 *
 * A tracer without CAP_SYS_PTRACE loses that permission when the process calls setuid() or makes
 * itself non-dumpable. The kernel checks the permission for /proc/PID/mem and /proc/PID/maps only
 * when they are opened, so a handle keeps them open. Its functions otherwise act as those of
 * memory.h and maps.h do.
 *
 * Memory is read through the open file whenever there is one. That never waits for a userfaultfd,
 * whose handler may be a thread that we have stopped: such a page is unreadable. But the file also
 * reads mappings that the process itself may not, such as guard pages. */
#pragma once

#include "procfs/maps.h"

/* A descriptor is -1 if its file could not be opened. */
struct memory_handle {
    int memory, maps;
};

extern const struct memory_handle NO_MEMORY_HANDLE;

/* The handle belongs to the thread's present address space, and does not follow an exec. */
struct memory_handle memory_handle_open(pid_t tid);
void memory_handle_close(struct memory_handle *handle);

size_t memory_handle_read_some(const struct memory_handle *handle, pid_t tid, uint64_t address,
                               void *bytes, size_t size);
MUST_CHECK int memory_handle_read(const struct memory_handle *handle, pid_t tid, uint64_t address,
                                  void *bytes, size_t size);
MUST_CHECK int memory_handle_read_maps(const struct memory_handle *handle, pid_t tid,
                                       struct maps *maps);

/* These use the open file alone. On most kernels that ignores the mappings' permissions. */
MUST_CHECK int memory_handle_read_forced(const struct memory_handle *handle, uint64_t address,
                                         void *bytes, size_t size);
MUST_CHECK int memory_handle_write(const struct memory_handle *handle, uint64_t address,
                                   const void *bytes, size_t size);
