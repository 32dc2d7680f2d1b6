/* The gate's ELF file, embedded in the tracer's executable. */
    .section .rodata
    .globl GATE_ELF, GATE_ELF_END
    .balign 16
GATE_ELF:
    .incbin GATE_FILE
GATE_ELF_END:

    .section .note.GNU-stack, "", %progbits
