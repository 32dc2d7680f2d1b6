/* aarch64: the calling convention and the inline assembly that the gate's C code needs. */
#pragma once

#include <asm/unistd.h>

#include "cpu.h"

/* Arguments are counted from 1. */
static inline uint64_t gate_argument(const struct frame_registers *registers, unsigned number)
{
    return registers->value[number - 1];
}

static inline uint64_t gate_result(const struct frame_registers *registers)
{
    return registers->value[0];
}

static inline void gate_set_result(struct frame_registers *registers, uint64_t result)
{
    registers->value[0] = result;
}

static inline uint64_t gate_thread_pointer(uint32_t cpu_features)
{
    (void)cpu_features;
    return (uint64_t)__builtin_thread_pointer();
}

/* It copies whole pairs of words. The stack pointer is aligned to a pair, and so are the pages of a
 * stack and the buffers for its copies. */
static inline void gate_copy(void *to, const void *from, uint64_t size)
{
    for (uint64_t done = 0, first, second; done < size; done += 16) {
        __asm__ volatile("ldp %0, %1, [%3], #16\n"
                         "stp %0, %1, [%2], #16"
                         : "=&r"(first), "=&r"(second), "+r"(to), "+r"(from)
                         :
                         : "memory");
    }
}

static inline void gate_prefetch_for_write(const volatile void *address)
{
    __builtin_prefetch((const void *)address, 1);
}

/* The only system call that the gate makes. For FUTEX_REQUEUE, `word` is the second futex too, and
 * `timeout` the number to requeue. Returns -errno on failure. */
static inline long gate_futex(const volatile void *word, int operation, uint32_t value,
                              const void *timeout)
{
    register long number __asm__("x8") = __NR_futex;
    register long result __asm__("x0") = (long)word;
    register long second __asm__("x1") = operation;
    register uint64_t third __asm__("x2") = value;
    register const void *fourth __asm__("x3") = timeout;
    register const volatile void *fifth __asm__("x4") = word;
    __asm__ volatile("svc #0"
                     : "+r"(result)
                     : "r"(number), "r"(second), "r"(third), "r"(fourth), "r"(fifth)
                     : "memory");
    return result;
}
