/* The registers of a stopped thread, and what the calling conventions put in them. */
#pragma once

#include <sys/types.h>

#include "base/common.h"
#include "cpu.h"

/* These return 0 or -errno. */
MUST_CHECK int registers_read(pid_t tid, struct registers *registers);
int registers_write(pid_t tid, const struct registers *registers);

uint64_t registers_pc(const struct registers *registers);
void registers_set_pc(struct registers *registers, uint64_t pc);
uint64_t registers_sp(const struct registers *registers);

/* The thread gets SIGTRAP as soon as it has completed an instruction, even if it is not traced. */
void registers_set_trap_flag(struct registers *registers);

uint64_t registers_thread_pointer(const struct registers *registers);

/* CPU_READS_THREAD_POINTER if the kernel lets a process use that feature, or else 0. */
uint32_t registers_cpu_features(void);

/* The general registers, by whether a function call preserves them. */
struct register_values {
    uint64_t preserved[CPU_PRESERVED_REGISTERS], scratch[CPU_SCRATCH_REGISTERS];
};
struct register_values registers_values(const struct registers *registers);

/* Sets the stack pointer and the preserved registers to those of an outer frame. */
void registers_return_to(struct registers *registers, const struct frame_registers *frame);

/* The result of a function or of a system call. */
uint64_t registers_result(const struct registers *registers);
void registers_set_result(struct registers *registers, uint64_t result);

/* The registers as the unwinder numbers them. */
struct frame_registers registers_as_frame(const struct registers *registers);

/* For a thread at a function's entry: one of the arguments, counted from 1; and the pc and the
 * stack pointer that the thread will have once the function returns. */
uint64_t registers_argument(pid_t tid, const struct registers *registers, unsigned number);
MUST_CHECK int registers_return(pid_t tid, const struct registers *registers, uint64_t *pc,
                                uint64_t *sp);

/* The same stack pointer, which takes no read of memory; and the caller's whole frame. */
uint64_t registers_caller_sp(const struct registers *registers);
MUST_CHECK int registers_caller_frame(pid_t tid, const struct registers *registers,
                                      struct frame_registers *frame);

/* The system call that the thread is entering or leaving, or -1. */
long registers_syscall(const struct registers *registers);
uint64_t registers_syscall_argument(const struct registers *registers, unsigned number);
bool registers_entering_syscall(const struct registers *registers);

/* Sets the thread's hardware breakpoints: it traps, with TRAP_HWBKPT, before it executes an address
 * in `wanted`; 0 disables that breakpoint. `current` holds the addresses that are set now, and is
 * updated. The kernel does not clear them on detach. */
MUST_CHECK int registers_set_hw_breakpoints(pid_t tid, uint64_t current[CPU_HW_BREAKPOINTS],
                                            const uint64_t wanted[CPU_HW_BREAKPOINTS]);
void registers_clear_hw_breakpoints(pid_t tid);

/* The pc and sp of the code that a signal interrupted, as the kernel saved them on the stack. */
struct signal_frame {
    size_t pc_at; /* the index of the word that holds the saved pc */
    uint64_t pc, sp;
};

/* How many stack words signal_frame_at() reads. */
#define SIGNAL_FRAME_WORDS 32

/* Whether these stack words, read from `address`, appear to be the ucontext of a signal frame. */
bool signal_frame_at(const uint64_t *words, uint64_t address, struct signal_frame *frame);
