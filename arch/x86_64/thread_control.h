/* x86-64: what glibc keeps around a thread pointer. */
#pragma once

/* TLS variant II: the thread pointer points to the start of `struct pthread`, whose first member is
 * the TCB. Static TLS lies below it. */
#define CPU_TLS_IS_ABOVE 0

/* The size of the TCB, and its offset of the pointer to the DTV. */
#define CPU_TCB_SIZE 704
#define CPU_TCB_DTV 8

/* The bounds of the size of `struct pthread`, which differs between releases. */
#define CPU_PTHREAD_SMALLEST 2048
#define CPU_PTHREAD_LARGEST 2432
#define CPU_PTHREAD_ALIGNMENT 64

/* Offsets in it: of its links in a list of threads, and of its thread's id. */
#define CPU_PTHREAD_LIST 704
#define CPU_PTHREAD_TID 720

/* The offsets of a member that always points into the struct, and of its target: `header.self`. */
#define CPU_PTHREAD_SELF 16
#define CPU_PTHREAD_SELF_TARGET 0
