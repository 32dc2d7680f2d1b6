/* x86-64: what lies at a thread pointer. */
#pragma once

/* Offsets in glibc's `struct pthread`, which the thread pointer points to: of its own address, of
 * the DTV, of its links in a list of threads, and of its thread's id. Static TLS lies below it. */
#define CPU_PTHREAD_SELF 16
#define CPU_PTHREAD_DTV 8
#define CPU_PTHREAD_LIST 704
#define CPU_PTHREAD_TID 720
