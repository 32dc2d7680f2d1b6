#include "arch/thunk.h"

#include "emit.h"

/* The multiplier of a multiplicative congruential generator modulo 2^64, from Steele and Vigna's
 * tables. */
#define MULTIPLIER UINT64_C(0xf1357aea2e62a9c5)

enum {
    ADD = 0x03,
    MOV = 0x8b,
    CMP = 0x3b,
    IMUL = 0xaf,
    JB = 0x82,
    JNE = 0x85,
    JBE = 0x86
};

/* The words at the start of a thunk, which its code reads relative to the pc. */
struct constants {
    uint64_t filter, random, multiplier, least_quiet_number;
};

/* Emits a move between a register and its word in the red zone: rax is saved at -8(%rsp), and
 * rcx at -16. */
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

/* Emits `OPCODE argument, %to`. The draw clobbers rcx, so with `drawn` an argument that came in
 * it is read from the red zone. */
static void with_argument(uint8_t **at, uint8_t opcode, unsigned number, enum cpu_register to,
                          bool drawn)
{
    static const enum cpu_register ARGUMENTS[] = {RDI, RSI, RDX, RCX, R8, R9};
    enum cpu_register from = ARGUMENTS[number - 1];
    EMIT(at, 0x48 | from >> 3);
    if (opcode == IMUL)
        EMIT(at, 0x0f);
    if (drawn && from == RCX)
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

/* Emits `OPCODE constant(%rip), %to`. */
#define WITH_CONSTANT(at, opcode, thunk, name, to)                                                 \
    (EMIT(at, 0x48, opcode, 0x05 | (to) << 3),                                                     \
     emit_distance(at, (thunk)->bytes + offsetof(struct constants, name)))

/* Leaves a random number in rcx, and branches to `slow` unless both it and the size are quiet. */
static void draw(uint8_t **at, const struct thunk_plan *plan, const struct thunk *thunk,
                 const uint8_t *slow)
{
    EMIT(at, 0x89, 0xe0);                    /* mov %esp, %eax */
    EMIT(at, 0xc1, 0xe8, THUNK_STACK_SHIFT); /* shr $THUNK_STACK_SHIFT, %eax */
    EMIT(at, 0x69, 0xc0);                    /* imul $THUNK_GOLDEN_32, %eax, %eax */
    emit_32(at, THUNK_GOLDEN_32);
    EMIT(at, 0xc1, 0xe8, (uint8_t)(32 - 6 - __builtin_ctzll(plan->random_states))); /* shr, %eax */
    EMIT(at, 0x83, 0xe0, 0xc0); /* and $-64, %eax */
    WITH_CONSTANT(at, ADD, thunk, random, RAX);
    WITH_CONSTANT(at, MOV, thunk, multiplier, RCX);
    EMIT(at, 0x48, 0x0f, IMUL, 0x08); /* imul (%rax), %rcx */
    EMIT(at, 0x48, 0x89, 0x08);       /* mov %rcx, (%rax) */
    if (plan->always_enters)
        return;
    WITH_CONSTANT(at, CMP, thunk, least_quiet_number, RCX);
    branch(at, JB, slow);

    if (plan->count) {
        with_argument(at, MOV, plan->size, RAX, true);
        with_argument(at, IMUL, plan->count, RAX, true);
        EMIT(at, 0x48, 0x89, 0x44, 0x24, (uint8_t)-24); /* mov %rax, -24(%rsp) */
    }
    EMIT(at, 0x48, 0xa1); /* movabs quiet_sizes, %rax */
    emit_64(at, plan->quiet_sizes);
    if (plan->count)
        EMIT(at, 0x48, CMP, 0x44, 0x24, (uint8_t)-24); /* cmp -24(%rsp), %rax */
    else if (plan->size)
        with_argument(at, CMP, plan->size, RAX, true);
    else
        EMIT(at, 0x48, 0x85, 0xc0); /* test %rax, %rax */
    branch(at, JBE, slow);
}

static void test_filter(uint8_t **at, const struct thunk_plan *plan, const struct thunk *thunk,
                        const uint8_t *slow)
{
    with_argument(at, MOV, plan->block, RAX, plan->draws);
    EMIT(at, 0xc1, 0xe8, (uint8_t)plan->filter_shift); /* shr $shift, %eax */
    EMIT(at, 0x25);                                    /* and $mask, %eax */
    emit_32(at, plan->filter_size - 1);
    WITH_CONSTANT(at, ADD, thunk, filter, RAX);
    EMIT(at, 0x80, 0x38, 0x00); /* cmpb $0, (%rax) */
    branch(at, JNE, slow);
}

void thunk_build(const struct thunk_plan *plan, struct thunk *thunk)
{
    enum {
        ENTRY = 64 /* the offset of the fast path, which starts a cache line */
    };
    uint8_t *at = memset(thunk->bytes, 0xcc, sizeof thunk->bytes);
    struct constants constants = {plan->filter, plan->random, MULTIPLIER, plan->least_quiet_number};
    emit_bytes(&at, &constants, sizeof constants);

    const uint8_t *slow = at;
    if (!plan->draws)
        save(&at, RCX);
    jump_to_gate(&at, plan->hook, plan->enter);

    at = thunk->bytes + ENTRY;
    enum cpu_register last = plan->draws ? RCX : RAX;
    for (enum cpu_register which = RAX; which <= last; which++)
        save(&at, which);
    if (plan->draws)
        draw(&at, plan, thunk, slow);
    if (plan->block && !plan->always_enters)
        test_filter(&at, plan, thunk, slow);
    if (plan->always_enters || (!plan->draws && !plan->block)) {
        EMIT(&at, 0xe9);
        emit_distance(&at, slow);
    } else if (plan->may_tail_call) {
        if (!plan->draws)
            save(&at, RCX);
        jump_to_gate(&at, plan->hook, plan->call_through);
    } else {
        for (enum cpu_register which = RAX; which <= last; which++)
            restore(&at, which);
    }
    thunk->entry = ENTRY;
    thunk->resume = thunk->size = (size_t)(at - thunk->bytes);
    thunk->steady = 0;
}

bool thunk_jump(uint64_t from, uint64_t to, uint8_t *bytes)
{
    int64_t distance = (int64_t)(to - (from + CPU_JUMP_SIZE));
    EMIT(&bytes, 0xe9);
    emit_32(&bytes, (uint64_t)distance);
    return distance == (int32_t)distance;
}
