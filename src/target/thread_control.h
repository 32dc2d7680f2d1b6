/* Finds glibc's control block of a thread, `struct pthread`, from the thread pointer. It needs no
 * symbols. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "cpu.h"

struct thread_control {
    uint64_t address; /* 0 if there is none, as with another C library */
    pid_t tid;        /* in the process's own pid namespace; 0 if it has no thread */
};

/* Reads the process's memory. False unless it got all the bytes. */
typedef bool thread_memory_reader(const void *context, uint64_t address, void *bytes, size_t size);

struct thread_control thread_control_find(uint64_t pointer, thread_memory_reader *read,
                                          const void *context);

/* The `tid` of a control block whose address is known. */
pid_t thread_control_tid(uint64_t address, thread_memory_reader *read, const void *context);

/* `self` is the word at CPU_PTHREAD_SELF from the address. */
static inline bool thread_control_is_at(uint64_t address, uint64_t self)
{
    return address && address % CPU_PTHREAD_ALIGNMENT == 0 &&
           self == address + CPU_PTHREAD_SELF_TARGET;
}
