/* Static memory for the crash handler, since the heap may then be corrupt, locked or used up. Once
 * a thread has opened the reserve, the functions of alloc.h serve it from there until that is
 * spent, and its calls of free() do nothing. Libraries still allocate from the heap. */
#pragma once

#include "base/common.h"

/* For the calling thread, and for good. Only one thread may call this. */
void reserve_open(void);
bool reserve_is_open(void);

/* Returns zeroed memory; or NULL if this thread has not opened the reserve, or it is spent. */
void *reserve_take(size_t alignment, size_t count, size_t size);

/* Whether free() and realloc() must not be given this block. */
bool reserve_guards(const void *block);

/* How many bytes may be read from a block of the reserve or of the heap. */
size_t reserve_size_of(void *block);
