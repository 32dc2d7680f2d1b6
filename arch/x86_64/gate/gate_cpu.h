/* x86-64: the calling convention and the inline assembly that the gate's C code needs. */
#pragma once

#include <asm/unistd.h>

#include "cpu.h"

/* Arguments are counted from 1. */
static inline uint64_t gate_argument(const struct frame_registers *registers, unsigned number)
{
    static const uint8_t dwarf_numbers[CPU_REGISTER_ARGUMENTS] = {5, 4, 1, 2, 8, 9};
    return registers->value[dwarf_numbers[number - 1]];
}

static inline uint64_t gate_result(const struct frame_registers *registers)
{
    return registers->value[0];
}

static inline void gate_set_result(struct frame_registers *registers, uint64_t result)
{
    registers->value[0] = result;
}

/* The calling thread's thread pointer, or 0. Reading it from the TLS, at %fs:0, could fault. */
static inline uint64_t gate_thread_pointer(uint32_t cpu_features)
{
    uint64_t pointer = 0;
    if (cpu_features & CPU_READS_THREAD_POINTER)
        __asm__ volatile("rdfsbase %0" : "=r"(pointer));
    return pointer;
}

static inline void gate_copy(void *to, const void *from, uint64_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline void gate_prefetch_for_write(const volatile void *address)
{
    __asm__("prefetchw (%0)" : : "r"(address));
}

/* The only system call that the gate makes. For FUTEX_REQUEUE, `word` is the second futex too, and
 * `timeout` the number to requeue. Returns -errno on failure. */
static inline long gate_futex(const volatile void *word, int operation, uint32_t value,
                              const void *timeout)
{
    long result = __NR_futex;
    register const void *fourth __asm__("r10") = timeout;
    register const volatile void *fifth __asm__("r8") = word;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(word), "S"((long)operation), "d"((uint64_t)value), "r"(fourth),
                       "r"(fifth)
                     : "rcx", "r11", "memory");
    return result;
}
