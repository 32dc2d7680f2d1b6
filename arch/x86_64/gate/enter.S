/* The gate's two entry points, to which thunks jump. Both preserve every register, even the
 * caller-saved ones, since a compiler that can see the hooked function may rely on more than the
 * ABI promises.
 *
 * The thunk has saved the caller's rax and rcx in the two words below the stack pointer.
 * That is in the red zone, which signal handlers leave alone. */
#include "gate/offsets.h"

#define REGISTERS (17 * 8)
#define FRAME (REGISTERS + GATE_CALL_REST + 40) /* 8 modulo 16, so calls stay aligned */
#define REGISTER(dwarf) (8 * dwarf)(%rsp)
#define CALL(field) (REGISTERS + GATE_CALL_##field)(%rsp)

.macro save_scratch
    mov %rax, REGISTER(0)
    mov %rdx, REGISTER(1)
    mov %rcx, REGISTER(2)
    mov %rsi, REGISTER(4)
    mov %rdi, REGISTER(5)
    mov %r8, REGISTER(8)
    mov %r9, REGISTER(9)
    mov %r10, REGISTER(10)
    mov %r11, REGISTER(11)
.endm

/* Preserves the flags: gate_enter branches on them afterwards. */
.macro restore_scratch
    mov REGISTER(0), %rax
    mov REGISTER(1), %rdx
    mov REGISTER(2), %rcx
    mov REGISTER(4), %rsi
    mov REGISTER(5), %rdi
    mov REGISTER(8), %r8
    mov REGISTER(9), %r9
    mov REGISTER(10), %r10
    mov REGISTER(11), %r11
.endm

.macro restore_from_thunk
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
.endm

    .text
    .hidden gate_local

/* The slow path: builds a struct gate_call on the stack, for gate_before() and gate_after(). On
 * entry, rax points to the struct gate_hook, and rcx is the random number of a thunk that draws.
 */
    .globl gate_enter
    .type gate_enter, @function
gate_enter:
    .cfi_startproc
    cmpl $0, gate_local(%rip)
    je .Ldisarmed
    sub $FRAME, %rsp
    .cfi_def_cfa_offset FRAME + 8
    mov %rax, CALL(HOOK)
    mov %rcx, CALL(RANDOM)
    mov FRAME - 8(%rsp), %rax
    mov FRAME - 16(%rsp), %rcx
    save_scratch
    mov %rbx, REGISTER(3)
    mov %rbp, REGISTER(6)
    mov %r12, REGISTER(12)
    mov %r13, REGISTER(13)
    mov %r14, REGISTER(14)
    mov %r15, REGISTER(15)
    lea FRAME + 8(%rsp), %rax
    mov %rax, REGISTER(7)
    mov FRAME(%rsp), %rax
    mov %rax, REGISTER(16)

    mov %rsp, %rdi
    call gate_before
    test %al, %al
    mov CALL(NEXT_PC), %rax
    mov %rax, FRAME - 32(%rsp)
    restore_scratch
    jz .Lleave

    call *CALL(NEXT_PC)
    save_scratch
    mov %rsp, %rdi
    call gate_after
    restore_scratch
    add $FRAME, %rsp
    .cfi_def_cfa_offset 8
    ret

.Lleave:
    .cfi_def_cfa_offset FRAME + 8
    add $FRAME, %rsp
    .cfi_def_cfa_offset 8
    jmp *-32(%rsp)

.Ldisarmed:
    mov GATE_HOOK_DETOUR(%rax), %rax
    mov %rax, -32(%rsp)
    restore_from_thunk
    jmp *-32(%rsp)
    .cfi_endproc
    .size gate_enter, . - gate_enter

/* The path of an unsampled call of a function that may tail-call another hooked one. It only calls
 * the detour, so that the second function has a return address inside the gate, by which it is
 * known to be nested. On entry, rax points to the struct gate_hook. */
    .globl gate_call_through
    .type gate_call_through, @function
gate_call_through:
    .cfi_startproc
    mov GATE_HOOK_DETOUR(%rax), %rax
    mov %rax, -40(%rsp)
    restore_from_thunk
    sub $40, %rsp
    .cfi_def_cfa_offset 48
    call *(%rsp)
    add $40, %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size gate_call_through, . - gate_call_through

    .section .note.GNU-stack, "", @progbits
