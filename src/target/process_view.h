/* What loading a module needs of its process. All of it still works after we have lost the
 * permission to trace the process: see procfs/memory_handle.h. */
#pragma once

#include "procfs/memory_handle.h"
#include "symbols/origin.h"

struct process_view {
    pid_t tid;
    const struct memory_handle *handle;
    const struct maps *maps;
    struct origin *origin;
    uint64_t entry, loader_base; /* AT_ENTRY and AT_BASE */
};

static inline MUST_CHECK int view_read(const struct process_view *view, uint64_t address,
                                       void *bytes, size_t size)
{
    return memory_handle_read(view->handle, view->tid, address, bytes, size);
}
