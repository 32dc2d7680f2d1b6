/* The registers of a stopped thread, and what the calling conventions put in them. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/common.h"
#include "cpu.h"

/* These return 0 or -errno. */
MUST_CHECK int registers_read(pid_t tid, struct registers *registers);
int registers_write(pid_t tid, const struct registers *registers);

uint64_t registers_pc(const struct registers *registers);
void registers_set_pc(struct registers *registers, uint64_t pc);
uint64_t registers_sp(const struct registers *registers);

/* The thread is at the instruction that faulted, with every signal blocked. This keeps it from
 * running on, even untraced, if the instruction would succeed the second time. `lapsed` is the
 * fault's signal if its cause seems to be gone, or else 0. */
void registers_make_fault_certain(struct registers *registers, int lapsed);

/* A return address without the signature that pointer authentication may have put in it. */
uint64_t registers_strip_code_pointer(uint64_t pointer);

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

/* The system call that the thread is entering or leaving, or -1. Unless the thread is at a stop
 * for that call or for its event, first call registers_recover_syscall(). */
long registers_syscall(const struct registers *registers);
uint64_t registers_syscall_argument(const struct registers *registers, unsigned number);
bool registers_entering_syscall(const struct registers *registers);

/* The kernel-internal error numbers of an interrupted system call that is to be restarted. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR,
    ERESTARTNOHAND, /* becomes EINTR if a signal handler runs */
    ERESTART_RESTARTBLOCK = 516
};

static inline bool result_is_restart(uint64_t result)
{
    return -result == ERESTART_RESTARTBLOCK ||
           (-result >= ERESTARTSYS && -result <= ERESTARTNOHAND);
}

/* With CPU_FORGETS_SYSCALL, the kernel *settles* a call before any stop for a signal or an
 * interrupt: it forgets its number, and *rewinds* one that is to be restarted, to the instruction
 * that makes it. This infers the call from the code, so that the registers look as they did before:
 * the pc is past that instruction, and the result of a rewound call is -ERESTARTNOHAND. Writing
 * them settles them again. A thread that has just left a call, or is about to make one, looks the
 * same.
 */
void registers_recover_syscall(pid_t tid, struct registers *registers);

/* The same for a core file. `code` is from CPU_SYSCALL_SIZE bytes before the pc. */
#define SYSCALL_AROUND_BYTES (2 * CPU_SYSCALL_SIZE)
void registers_infer_syscall(struct registers *registers, const uint8_t code[SYSCALL_AROUND_BYTES]);

/* A call's result may have replaced its first argument, which this asks of the kernel. It disturbs
 * the stop's signal for a moment, so no handler may be about to get that. False if it fails. */
bool registers_recover_first_argument(pid_t tid, struct registers *registers);

/* Writes the registers of an interrupted call without settling it, at a call's exit stop. The
 * kernel then restarts it with the first argument of the call that the thread has stopped at. */
MUST_CHECK int registers_write_unsettled(pid_t tid, const struct registers *registers);

/* At a call's exit stop: whether its result is what the kernel leaves when it has not made the
 * call, and raises SIGSYS instead. */
bool registers_show_call_undone(pid_t tid, const struct registers *registers);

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

/* How many stack words signal_frame_at() may read. */
#define SIGNAL_FRAME_WORDS CPU_SIGNAL_FRAME_WORDS

/* Whether these stack words, read from `address`, appear to be the ucontext of a signal frame. */
bool signal_frame_at(const uint64_t *words, uint64_t address, struct signal_frame *frame);
