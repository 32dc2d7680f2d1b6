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

/* The result of a function or of a system call. */
uint64_t registers_result(const struct registers *registers);
void registers_set_result(struct registers *registers, uint64_t result);

/* At a function's entry: an argument, counted from 1, and the pc and the stack pointer that its
 * return will leave. */
uint64_t registers_argument(pid_t tid, const struct registers *registers, unsigned number);
MUST_CHECK int registers_return(pid_t tid, const struct registers *registers, uint64_t *pc,
                                uint64_t *sp);

/* The system call that the thread is entering or leaving, or -1. */
long registers_syscall(const struct registers *registers);
uint64_t registers_syscall_argument(const struct registers *registers, unsigned number);
bool registers_entering_syscall(const struct registers *registers);

struct frame_registers registers_for_unwinding(const struct registers *registers);

/* Makes the thread trap, with TRAP_HWBKPT, before it executes `address`; 0 turns a watch off.
 * `current` is what the thread watches now, and is updated. Watches survive a detach. */
MUST_CHECK int registers_watch(pid_t tid, uint64_t current[CPU_WATCHES],
                               const uint64_t wanted[CPU_WATCHES]);
void registers_clear_watches(pid_t tid);

/* What the kernel saved of the code that a signal handler interrupted. */
struct signal_frame {
    size_t pc_at; /* the index of the word that holds the saved pc */
    uint64_t pc, sp;
};

/* How many words of a stack signal_frame_at() looks at. */
#define SIGNAL_FRAME_WORDS 32

/* Whether these words, read from `address`, start a signal frame. */
bool signal_frame_at(const uint64_t *words, uint64_t address, struct signal_frame *frame);
