/* A stack of more than STACK_MAX_FRAMES keeps both its ends. One synthetic frame stands for all the
 * frames between them. */
#pragma once

#include "heap/event.h"

/* That frame's address, in the series of FRAME_TRUNCATED, and its index in the stack. */
#define FRAME_OMITTED 0x1f0
#define DEEP_STACK_INNER_FRAMES 191

#define DEEP_STACK_OUTER_FRAMES (STACK_MAX_FRAMES - DEEP_STACK_INNER_FRAMES - 1)

/* The cost of an unwind grows with the depth. A stack that is deeper still keeps only its innermost
 * STACK_MAX_FRAMES, and is truncated. */
#define DEEP_STACK_MAX_FRAMES 16384

static inline bool stack_trace_omits_frames(struct stack_trace trace)
{
    return trace.depth > DEEP_STACK_INNER_FRAMES && !trace.frames[DEEP_STACK_INNER_FRAMES].module;
}
