/* A stack in Go's text profiles, those of ?debug=1. */
#pragma once

#include "base/buffer.h"
#include "output/profile.h"

/* Ends a record's line, after its "@". */
void legacy_stack_put_addresses(struct buffer *out, const struct profile *profile,
                                const struct profile_stack *stack);

/* A comment for each call, and the empty line that ends the record. */
void legacy_stack_put_calls(struct buffer *out, const struct profile *profile,
                            const struct profile_stack *stack);
