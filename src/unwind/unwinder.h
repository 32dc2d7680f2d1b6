/* Unwinds the stacks of one address space, with libunwind. It never writes to the process. */
#pragma once

#include "target/address_space.h"
#include "unwind/stack.h"

/* Maps a pc in code that we put into the process to the original code; or returns it as it is. */
typedef uint64_t pc_translator(void *context, uint64_t pc);

struct unwinder;

/* `space` must outlive it. `translate` may be NULL. */
struct unwinder *unwinder_create(struct address_space *space, pc_translator *translate,
                                 void *context);
void unwinder_destroy(struct unwinder *unwinder);

/* A stack that cannot be unwound to its end is marked as truncated. */
void unwinder_unwind(struct unwinder *unwinder, const struct unwind_request *request,
                     struct stack *stack);
