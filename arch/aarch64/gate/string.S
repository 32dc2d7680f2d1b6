/* The two functions that a compiler calls for a large struct, even in freestanding code. */
    .text
    .globl memset, memcpy
    .hidden memset, memcpy

    .type memset, %function
memset:
    .cfi_startproc
    cbz x2, 1f
    sub x2, x2, #1
    strb w1, [x0, x2]
    b memset
1:  ret
    .cfi_endproc
    .size memset, . - memset

    .type memcpy, %function
memcpy:
    .cfi_startproc
    cbz x2, 1f
    sub x2, x2, #1
    ldrb w3, [x1, x2]
    strb w3, [x0, x2]
    b memcpy
1:  ret
    .cfi_endproc
    .size memcpy, . - memcpy

    .section .note.GNU-stack, "", %progbits
