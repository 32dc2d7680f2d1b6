/* The way from C code back to the goroutine that called it, on a CPU with a link register. */
#pragma once

#include "unwind/accessors.h"

/* There runtime.asmcgocall changes the frame pointer as it switches to the thread's stack. If `sp`
 * is that of such a frame, this gives the frame pointer that it had on the goroutine's stack. */
bool goroutine_find_frame_pointer(struct accessors *accessors, uint64_t sp, uint64_t *fp);
