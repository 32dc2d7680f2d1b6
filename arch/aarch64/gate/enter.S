/* The gate's two entry points, to which thunks jump. Both preserve every general register but x16
 * and x17, even the caller-saved ones, since a compiler that can see the hooked function may rely on
 * more than the ABI promises. The return address in x30 has no signature. */
#include "gate/offsets.h"

#define REGISTERS (33 * 8)
#define CALL_SIZE (REGISTERS + GATE_CALL_REST)
#define FRAME (CALL_SIZE + 16) /* with the two words that the thunk has pushed */
#define REGISTER(number) [sp, #8 * number]
#define CALL(field) [sp, #REGISTERS + GATE_CALL_##field]

.if FRAME % 16
.error "the stack pointer must stay aligned"
.endif

/* `pair` is stp or ldp, and `single` str or ldr. */
.macro move_scratch pair, single
    \pair x0, x1, REGISTER(0)
    \pair x2, x3, REGISTER(2)
    \pair x4, x5, REGISTER(4)
    \pair x6, x7, REGISTER(6)
    \pair x8, x9, REGISTER(8)
    \pair x10, x11, REGISTER(10)
    \pair x12, x13, REGISTER(12)
    \pair x14, x15, REGISTER(14)
    \single x18, REGISTER(18)
.endm

.macro leave_frame
    ldp x29, x30, [sp, #CALL_SIZE]
    add sp, sp, #FRAME
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
.endm

    .text
    .hidden gate_local

/* The slow path: builds a struct gate_call on the stack, for gate_before() and gate_after(). The
 * thunk has pushed the address of the struct gate_hook, and the random number of a thunk that draws.
 * Those two words become the frame record. */
    .globl gate_enter
    .type gate_enter, %function
gate_enter:
    .cfi_startproc
    .cfi_def_cfa_offset 16
    adr x16, gate_local
    ldr w16, [x16]
    cbz w16, .Ldisarmed
    ldp x16, x17, [sp]
    stp x29, x30, [sp]
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    sub sp, sp, #CALL_SIZE
    .cfi_def_cfa_offset FRAME
    str x16, CALL(HOOK)
    str x17, CALL(RANDOM)
    move_scratch stp, str
    stp xzr, xzr, REGISTER(16)
    stp x19, x20, REGISTER(19)
    stp x21, x22, REGISTER(21)
    stp x23, x24, REGISTER(23)
    stp x25, x26, REGISTER(25)
    stp x27, x28, REGISTER(27)
    stp x29, x30, REGISTER(29)
    add x16, sp, #FRAME
    stp x16, x30, REGISTER(31)
    add x29, sp, #CALL_SIZE

    mov x0, sp
    bl gate_before
    and w17, w0, #0xff
    ldr x16, CALL(NEXT_PC)
    move_scratch ldp, ldr
    cbz w17, .Lleave

    blr x16
    move_scratch stp, str
    mov x0, sp
    bl gate_after
    move_scratch ldp, ldr
    .cfi_remember_state
    leave_frame
    ret

.Lleave:
    .cfi_restore_state
    .cfi_def_cfa_offset FRAME
    leave_frame
    br x16

.Ldisarmed:
    .cfi_def_cfa_offset 16
    ldr x16, [sp], #16
    .cfi_def_cfa_offset 0
    ldr x16, [x16, #GATE_HOOK_DETOUR]
    br x16
    .cfi_endproc
    .size gate_enter, . - gate_enter

/* The path of an unsampled call of a function that may tail-call another hooked one. It only calls
 * the detour, so that the second function has a return address inside the gate, by which it is
 * known to be nested. On entry, x17 is the way to the detour. */
    .globl gate_call_through
    .type gate_call_through, %function
gate_call_through:
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    blr x17
    ldp x29, x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc
    .size gate_call_through, . - gate_call_through

    .section .note.GNU-stack, "", %progbits
