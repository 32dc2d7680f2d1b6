/* aarch64: what glibc keeps around a thread pointer. */
#pragma once

/* TLS variant I: `struct pthread` ends at the thread pointer. The TCB follows, and then static TLS.
 */
#define CPU_TLS_IS_ABOVE 1

/* The size of the TCB, and its offset of the pointer to the DTV. */
#define CPU_TCB_SIZE 16
#define CPU_TCB_DTV 0

/* The bounds of the size of `struct pthread`. From 2.17 to 2.43 it has 1776 to 1984 bytes. */
#define CPU_PTHREAD_SMALLEST 1536
#define CPU_PTHREAD_LARGEST 2560
#define CPU_PTHREAD_ALIGNMENT 16

/* Offsets in it: of its links in a list of threads, and of its thread's id. */
#define CPU_PTHREAD_LIST 192
#define CPU_PTHREAD_TID 208

/* The offsets of a member that always points into the struct, and of its target: `specific[0]` and
 * `specific_1stblock`. Before 2.34, it is set only in a process that has libpthread. */
#define CPU_PTHREAD_SELF 784
#define CPU_PTHREAD_SELF_TARGET 272
