/* Leaks one block through plain calls and one through inlined ones. Tests find the marked lines. */
#include <alloca.h>
#include <stdlib.h>

#include "target.h"

#define INLINE inline __attribute__((always_inline))

static NOINLINE void leaf(void)
{
    keep(malloc(1000)); /* line of leaf */
}

/* alloca() gives this frame a variable size, so its CFI uses the frame pointer, unlike the rest. */
static NOINLINE void middle(size_t scratch_size)
{
    void *scratch = keep(alloca(scratch_size));

    leaf(); /* line of middle */
    keep(scratch);
}

static NOINLINE void outer(void)
{
    middle(100); /* line of outer */
    keep(NULL);
}

static INLINE void inner_inlined(void)
{
    keep(malloc(3000)); /* line of inner_inlined */
}

static INLINE void outer_inlined(void)
{
    inner_inlined(); /* line of outer_inlined */
}

static NOINLINE void host(void)
{
    outer_inlined(); /* line of host */
}

int main(void)
{
    for (say("ready"); wait_for_line(); say("done")) {
        outer(); /* line of main */
        host();
    }
    return 0;
}
