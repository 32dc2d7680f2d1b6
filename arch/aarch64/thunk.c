/* A thunk changes only x16, x17 and the flags. Any call may change those, since a linker may put a
 * veneer in its way, so no compiler keeps a value in them across one.
 *
 * Its loads and stores are plain. Two threads that race for a generator merely draw the same
 * number. An old limit of the quiet sizes gives a draw at the old rate. A block's count in the
 * filter is raised before its allocation returns, so whatever orders the program's own use of that
 * block orders the count before the load in its free, whose address also depends on the pointer.
 *
 * The gate's memory is mapped without PROT_BTI, so no code in it needs a landing pad. */
#include "arch/thunk.h"

#include "assemble.h"

#define SIGN_TO_AUTHENTICATE 0x80 /* makes autiasp and autibsp of those */

#define BR_X16 0xd61f0200U

/* The words at the start of a thunk, which its code reads relative to the pc. */
struct constants {
    uint64_t filter, random, golden, least_quiet_number, quiet_sizes, hook, enter, call_through;
};

#define LOAD(at, to, thunk, name)                                                                  \
    put_load(at, to, (thunk)->bytes + offsetof(struct constants, name))

static bool signs_return_address(const struct thunk_plan *plan)
{
    return plan->landing_pad == A64_PACIASP || plan->landing_pad == A64_PACIBSP;
}

/* The gate calls the function with another return address and stack pointer. So the signature that
 * the landing pad has made is taken off on the way there, and made anew at the thunk's `resume`. */
static void unsign(uint8_t **at, const struct thunk_plan *plan)
{
    if (signs_return_address(plan))
        put(at, plan->landing_pad | SIGN_TO_AUTHENTICATE);
}

/* Leaves a random number in x17, and the flags as they were. The generator is Marsaglia's xorshift,
 * which unlike a multiplication needs no third register. */
static void draw(uint8_t **at, const struct thunk_plan *plan, const struct thunk *thunk)
{
    unsigned index_bits = (unsigned)__builtin_ctzll(plan->random_states);
    put(at, 0x910003f0);                           /* mov x16, sp */
    put(at, 0x53007e10 | THUNK_STACK_SHIFT << 16); /* lsr w16, w16, #THUNK_STACK_SHIFT */
    LOAD(at, 17, thunk, golden);
    put(at, 0x1b117e10);                           /* mul w16, w16, w17 */
    put(at, 0x53007e10 | (32 - index_bits) << 16); /* lsr w16, w16, #(32 - index_bits) */
    LOAD(at, 17, thunk, random);
    put(at, 0x8b101a30); /* add x16, x17, x16, lsl #6 */
    put(at, 0xf9400211); /* ldr x17, [x16] */
    put(at, 0xca113631); /* eor x17, x17, x17, lsl #13 */
    put(at, 0xca511e31); /* eor x17, x17, x17, lsr #7 */
    put(at, 0xca114631); /* eor x17, x17, x17, lsl #17 */
    put(at, 0xf9000211); /* str x17, [x16] */
}

/* Branches to `slow` unless both the number in x17 and the size are quiet. */
static void test_quiet(uint8_t **at, const struct thunk_plan *plan, const struct thunk *thunk,
                       const uint8_t *slow)
{
    const unsigned size = plan->size ? plan->size - 1U : ZERO_REGISTER;
    LOAD(at, 16, thunk, least_quiet_number);
    put(at, 0xeb10023f); /* cmp x17, x16 */
    put_branch(at, LOWER, slow);
    LOAD(at, 16, thunk, quiet_sizes);
    put(at, 0xf9400210); /* ldr x16, [x16] */
    if (plan->count) {
        /* A product that this takes for a negative one is too large for any allocation. */
        put(at, 0x9b00c010 | (plan->count - 1U) << 16 | size << 5); /* msub x16, size, count, x16 */
        put(at, 0xf100021f);                                        /* cmp x16, #0 */
        put_branch(at, LESS_OR_EQUAL, slow);
    } else {
        put(at, 0xeb10001f | size << 5); /* cmp size, x16 */
        put_branch(at, HIGHER_OR_SAME, slow);
    }
}

/* Sets the flags to "not equal" if the block may have been sampled. */
static void test_filter(uint8_t **at, const struct thunk_plan *plan, const struct thunk *thunk)
{
    uint32_t first = (uint32_t)plan->filter_shift;
    uint32_t last = first + (uint32_t)__builtin_ctzll(plan->filter_size) - 1;
    LOAD(at, 17, thunk, filter);
    put(at, 0xd3400010 | first << 16 | last << 10 | (plan->block - 1U) << 5); /* ubfx x16, block */
    put(at, 0x38706a30); /* ldrb w16, [x17, x16] */
    put(at, 0x7100021f); /* cmp w16, #0 */
}

static void test_call(uint8_t **at, const struct thunk_plan *plan, const struct thunk *thunk,
                      const uint8_t *slow)
{
    if (plan->block)
        test_filter(at, plan, thunk);
    if (plan->draws)
        draw(at, plan, thunk);
    if (plan->block)
        put_branch(at, NOT_EQUAL, slow);
    if (plan->draws)
        test_quiet(at, plan, thunk, slow);
}

void thunk_build(const struct thunk_plan *plan, struct thunk *thunk)
{
    uint8_t *at = memset(thunk->bytes, 0, sizeof thunk->bytes);
    struct constants constants = {
        plan->filter,      plan->random, THUNK_GOLDEN_32, plan->least_quiet_number,
        plan->quiet_sizes, plan->hook,   plan->enter,     plan->call_through};
    put_bytes(&at, &constants, sizeof constants);

    /* The jump to the gate takes one of the two registers, so its two arguments are pushed. */
    const uint8_t *slow = at;
    unsign(&at, plan);
    LOAD(&at, 16, thunk, hook);
    put(&at, 0xa9bf47f0); /* stp x16, x17, [sp, #-16]! */
    LOAD(&at, 16, thunk, enter);
    put(&at, BR_X16);

    uint8_t *resume = at;
    thunk->steady = thunk->resume = (size_t)(at - thunk->bytes);
    at += 2 * sizeof(uint32_t);
    thunk->entry = (size_t)(at - thunk->bytes);
    if (plan->always_enters || (!plan->draws && !plan->block)) {
        if (plan->draws)
            draw(&at, plan, thunk);
        put_branch(&at, ALWAYS, slow);
    } else {
        test_call(&at, plan, thunk, slow);
        if (plan->may_tail_call) {
            unsign(&at, plan);
            put_address(&at, 17, resume);
            LOAD(&at, 16, thunk, call_through);
            put(&at, BR_X16);
        }
    }
    thunk->size = (size_t)(at - thunk->bytes);

    if (signs_return_address(plan))
        put(&resume, plan->landing_pad);
    put_branch(&resume, ALWAYS, at);
}

/* The architecture lets one CPU replace an instruction that another may be running only if both the
 * old and the new one are among B, BL, BRK, SVC, NOP and a few more, and an entry's seldom is. So
 * code is changed only while every thread is held in the kernel. The kernel, in writing to an
 * executable mapping for a tracer, cleans the data cache and invalidates the instruction caches of
 * all CPUs; and a thread's return from the kernel discards whatever its CPU had fetched. The slots,
 * the detours and the gate are written in the same way, before any jump leads to them. */
bool thunk_jump(uint64_t from, uint64_t to, uint8_t *bytes)
{
    uint64_t distance = to - from;
    put(&bytes, 0x14000000 | (uint32_t)(distance / 4 & 0x3ffffff));
    return distance + CPU_JUMP_REACH < 2 * CPU_JUMP_REACH;
}
