/* What one path through a function does to its frame, from a return address on. Each CPU has an
 * epilogue.c for it. */
#pragma once

#include "arch/frame_layout.h"
#include "arch/instruction.h"
#include "epilogue_state.h"

#define LARGEST_FRAME (1 << 24)

enum epilogue_step {
    EPILOGUE_GOES_ON,
    EPILOGUE_LOST,  /* the stack pointer is no longer known */
    EPILOGUE_ENDED, /* the instruction belongs to a function that was tail-called */
};

struct epilogue epilogue_begin(void);

/* Applies the instruction last decoded, which is a call or no branch at all. */
enum epilogue_step epilogue_step(struct epilogue *epilogue, const struct decoder *decoder,
                                 const struct instruction *instruction);

/* For a path that seems to leave the function now. False if its frame cannot be gone yet. */
bool epilogue_finish(const struct epilogue *epilogue, struct frame_layout *layout);
