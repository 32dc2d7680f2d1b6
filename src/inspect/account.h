/* Splits a process's resident memory into its parts. That needs no stop and no symbols. */
#pragma once

#include "inspect/heap_layout.h"
#include "inspect/heap_reading.h"
#include "output/memory_account.h"
#include "procfs/status.h"
#include "target/reader.h"

/* `allocator` is the one whose symbols the process has, by its name in hooks/allocators.h; or NULL
 * if that is unknown. If the work is cut short, the account has the kernel's figures and a note. If
 * the process is gone, `was_made` is false. `layout` is NULL, or all zeros to be filled. */
struct memory_account account_read(struct reader *reader, const char *allocator,
                                   struct heap_layout *layout, struct progress *progress);

/* The kernel's figures alone. `note` says why the heap was not read.
 * `our_bytes` is the resident memory that the profiler shares with the process, which is left
 * out. */
struct memory_account account_of_kernel(struct status status, uint64_t our_bytes, const char *note);

/* The account, from a walk that was just made. */
struct memory_account account_of_heap(const struct subject *subject,
                                      const struct heap_reading *heap);

/* Whether the profiler shares this mapping with the process. */
bool account_is_our_mapping(const struct mapping *mapping);
