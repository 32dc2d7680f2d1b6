/* Finds the user's own code in a stack that ends inside a library, as that of an abort or of a wait
 * for a mutex does. */
#pragma once

#include "output/profile.h"

/* The innermost call, from frame `first` outward, that is in neither a language's runtime nor a
 * library of the system. Where that gives no source line, any library but a runtime will do. If
 * all is runtime, it is the call at `first`. */
struct profile_call own_code_find(const struct profile *profile, const struct profile_stack *stack,
                                  uint32_t first);
