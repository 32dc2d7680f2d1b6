#include "output/formats/legacy_stack.h"

#include <inttypes.h>

#include "output/describe.h"

/* The format has return addresses, from which pprof subtracts one. */
void legacy_stack_put_addresses(struct buffer *out, const struct profile *profile,
                                const struct profile_stack *stack)
{
    for (size_t frame = 0; frame < stack->depth; frame++)
        buffer_printf(out, " %#" PRIx64,
                      profile_location(profile, stack->locations[frame])->address + 1);
    buffer_printf(out, "\n");
}

void legacy_stack_put_calls(struct buffer *out, const struct profile *profile,
                            const struct profile_stack *stack)
{
    STACK_EACH_CALL (call, profile, stack) {
        char *text = describe_call(profile, stack, call);
        buffer_printf(out, "#\t%#" PRIx64 "\t%s\n",
                      profile_location(profile, stack->locations[call.frame])->address, text);
        free(text);
    }
    buffer_printf(out, "\n");
}
