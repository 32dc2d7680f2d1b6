#include "arch/thunk.h"

#include "emit.h"

/* The multiplier of a multiplicative congruential generator modulo 2^64, from Steele and Vigna's
 * tables. */
#define MULTIPLIER UINT64_C(0xf1357aea2e62a9c5)
#define GOLDEN_32 0x9e3779b1U

/* A hash of sp >> STACK_SHIFT picks the generator state. One thread's calls mostly come from the
 * same 16 KiB of its stack, so threads rarely share a state. */
#define STACK_SHIFT 14

enum {
    MOV = 0x8b,
    CMP = 0x3b,
    IMUL = 0xaf,
    JBE = 0x86,
    JNE = 0x85
};

/* Emits a move between a register and its word in the red zone: rax is saved at -8(%rsp), rcx at
 * -16 and rdx at -24. */
static void move_in_red_zone(uint8_t **at, enum cpu_register which, uint8_t opcode)
{
    EMIT(at, 0x48, opcode, 0x44 | which << 3, 0x24, (uint8_t)(-8 * (which + 1)));
}

static void save(uint8_t **at, enum cpu_register which)
{
    move_in_red_zone(at, which, 0x89);
}

static void restore(uint8_t **at, enum cpu_register which)
{
    move_in_red_zone(at, which, MOV);
}

/* Emits `OPCODE argument, %to`. The draw clobbers rcx and rdx, so with `drawn` an argument that
 * came in one of them is read from the red zone. */
static void with_argument(uint8_t **at, uint8_t opcode, unsigned number, enum cpu_register to,
                          bool drawn)
{
    static const enum cpu_register ARGUMENTS[] = {RDI, RSI, RDX, RCX, R8, R9};
    enum cpu_register from = ARGUMENTS[number - 1];
    EMIT(at, 0x48 | from >> 3);
    if (opcode == IMUL)
        EMIT(at, 0x0f);
    if (drawn && from <= RDX)
        EMIT(at, opcode, 0x44 | to << 3, 0x24, (uint8_t)(-8 * (from + 1)));
    else
        EMIT(at, opcode, 0xc0 | to << 3 | (from & 7));
}

static void branch(uint8_t **at, uint8_t condition, const uint8_t *target)
{
    EMIT(at, 0x0f, condition);
    emit_distance(at, target);
}

static void jump_to_gate(uint8_t **at, uint64_t hook, uint64_t target)
{
    emit_load(at, RAX, hook);
    EMIT(at, 0xff, 0x25, 0, 0, 0, 0); /* jmp *0(%rip) */
    emit_64(at, target);
}

/* Emits the draw, which leaves the rate in rcx and a uniform random number in [0, rate) in rdx, and
 * branches to `slow` if that number is at most the requested size. The gate makes the exact
 * comparison; this one only must not miss a call that the gate would sample. With the least
 * chance the number is made 0, so that the call is sampled whatever its size. */
static void draw(uint8_t **at, const struct thunk_plan *plan, const uint8_t *slow)
{
    EMIT(at, 0x48, 0x89, 0xe0);              /* mov %rsp, %rax */
    EMIT(at, 0x48, 0xc1, 0xe8, STACK_SHIFT); /* shr $STACK_SHIFT, %rax */
    EMIT(at, 0x69, 0xc0);                    /* imul $GOLDEN_32, %eax, %eax */
    emit_32(at, GOLDEN_32);
    EMIT(at, 0xc1, 0xe8, (uint8_t)(32 - 6 - __builtin_ctzll(plan->random_states))); /* shr, %eax */
    EMIT(at, 0x83, 0xe0, 0xc0); /* and $-64, %eax */
    emit_load(at, RCX, plan->random);
    emit_load(at, RDX, MULTIPLIER);
    EMIT(at, 0x48, 0x0f, 0xaf, 0x14, 0x01); /* imul (%rcx,%rax), %rdx */
    EMIT(at, 0x48, 0x89, 0x14, 0x01);       /* mov %rdx, (%rcx,%rax) */
    EMIT(at, 0x48, 0x39, 0x91);             /* cmp %rdx, least_chance(%rcx) */
    emit_32(at, plan->rate + sizeof(uint64_t) - plan->random);
    EMIT(at, 0x48, 0x8b, 0x89); /* mov rate(%rcx), %rcx */
    emit_32(at, plan->rate - plan->random);
    EMIT(at, 0x48, 0x19, 0xc0); /* sbb %rax, %rax */
    EMIT(at, 0x48, 0x21, 0xc8); /* and %rcx, %rax */
    EMIT(at, 0x48, 0xf7, 0xe2); /* mul %rdx */

    if (plan->count) {
        with_argument(at, MOV, plan->size, RAX, true);
        with_argument(at, IMUL, plan->count, RAX, true);
        EMIT(at, 0x48, CMP, 0xd0); /* cmp %rax, %rdx */
    } else if (plan->size) {
        with_argument(at, CMP, plan->size, RDX, true);
    } else {
        EMIT(at, 0x48, 0x85, 0xd2); /* test %rdx, %rdx */
    }
    branch(at, JBE, slow);
}

static void test_filter(uint8_t **at, const struct thunk_plan *plan, const uint8_t *filter_pointer,
                        const uint8_t *slow)
{
    with_argument(at, MOV, plan->block, RAX, plan->draws);
    EMIT(at, 0xc1, 0xe8, (uint8_t)plan->filter_shift); /* shr $shift, %eax */
    EMIT(at, 0x25);                                    /* and $mask, %eax */
    emit_32(at, plan->filter_size - 1);
    EMIT(at, 0x48, 0x03, 0x05); /* add filter_pointer(%rip), %rax */
    emit_distance(at, filter_pointer);
    EMIT(at, 0x80, 0x38, 0x00); /* cmpb $0, (%rax) */
    branch(at, JNE, slow);
}

void thunk_build(const struct thunk_plan *plan, struct thunk *thunk)
{
    enum {
        ENTRY = 64 /* the offset of the fast path, which starts a cache line */
    };
    uint8_t *at = memset(thunk->bytes, 0xcc, sizeof thunk->bytes);
    const uint8_t *filter_pointer = at;
    emit_64(&at, plan->filter);

    const uint8_t *slow = at;
    if (!plan->draws) {
        save(&at, RCX);
        save(&at, RDX);
    }
    jump_to_gate(&at, plan->hook, plan->enter);

    at = thunk->bytes + ENTRY;
    enum cpu_register last = plan->draws ? RDX : RAX;
    for (enum cpu_register which = RAX; which <= last; which++)
        save(&at, which);
    if (plan->draws)
        draw(&at, plan, slow);
    if (plan->block)
        test_filter(&at, plan, filter_pointer, slow);
    if (plan->always_enters || (!plan->draws && !plan->block)) {
        EMIT(&at, 0xe9);
        emit_distance(&at, slow);
    } else if (plan->may_tail_call) {
        jump_to_gate(&at, plan->hook, plan->call_through);
    } else {
        for (enum cpu_register which = RAX; which <= last; which++)
            restore(&at, which);
    }
    thunk->entry = ENTRY;
    thunk->size = (size_t)(at - thunk->bytes);
}

bool thunk_jump(uint64_t from, uint64_t to, uint8_t *bytes)
{
    int64_t distance = (int64_t)(to - (from + CPU_JUMP_SIZE));
    EMIT(&bytes, 0xe9);
    emit_32(&bytes, (uint64_t)distance);
    return distance == (int32_t)distance;
}
