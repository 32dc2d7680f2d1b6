/* The files of page/, as strings. */
.macro embed name, file
    .globl \name
\name:
    .incbin "\file"
    .byte 0
.endm

    .section .rodata
    embed PAGE_HTML, output/formats/page/page.html
    embed PAGE_STYLE, output/formats/page/page.css
    embed PAGE_SCRIPT, output/formats/page/page.js

    .section .note.GNU-stack, "", %progbits
