/* The unwinds that the tracer has made before, so that the gate can tell a stack without a copy.
 *
 * An unwind by CFI is decided by the few registers and stack words that it reads, and each value
 * decides what it reads next. So the unwinds form a tree, in which a step compares one value. The
 * steps of a walk lie one after another, and a step that fails leads to the walks that part there.
 *
 * CFI may lead off the live stack, as from a coroutine to the stack of a thread that has ended. So
 * a walk matches only within the part of the stack that is known to be mapped. */
#pragma once

#include <stdatomic.h>

#include "base/hash.h"
#include "cpu.h"

#define WALK_ROOTS 2048
#define WALK_STEPS (1U << 17)

/* The source of a step is the offset of a word from the stack pointer, or one of these. */
#define WALK_REGISTER (1U << 30) /* plus the register's number */
#define WALK_END UINT32_MAX      /* the value is the walk's number, from 1 */

enum walk_kind {
    WALK_WHOLE, /* reaches the thread's entry */
    WALK_INNER, /* of a free: it may end sooner */
    WALK_KINDS,
};

struct walk_step {
    _Atomic uint64_t value;
    _Atomic uint32_t source;
    _Atomic uint32_t otherwise; /* a later step, or 0 */
};

/* The tracer only appends steps, and links to them last. Before it overwrites any, it clears the
 * roots and then changes the generation. */
struct gate_walks {
    _Atomic uint32_t generation;
    _Atomic uint32_t roots[WALK_KINDS][WALK_ROOTS]; /* the first steps, or 0 */
    struct walk_step steps[WALK_STEPS];             /* the first is not used */
};

static inline _Atomic uint32_t *walks_root(struct gate_walks *walks, enum walk_kind kind,
                                           uint64_t pc, uint64_t sp)
{
    return &walks->roots[kind][((pc + (sp << 12)) * SPLITMIX_INCREMENT >> 32) % WALK_ROOTS];
}

/* The number of the walk that agrees with a call, or 0. `stack` has `size` bytes from its stack
 * pointer on. */
static inline uint32_t walks_match(struct gate_walks *walks, enum walk_kind kind,
                                   const struct frame_registers *registers, const uint8_t *stack,
                                   uint64_t size)
{
    uint32_t generation = walks->generation;
    uint32_t at =
        *walks_root(walks, kind, registers->value[CPU_FRAME_PC], registers->value[CPU_FRAME_SP]);
    uint64_t offsets = min_u64(minus_u64(size + 1, sizeof(uint64_t)), WALK_REGISTER);
    const struct walk_step *step = walks->steps, *end = walks->steps + WALK_STEPS;
    for (; at > step - walks->steps && at < WALK_STEPS; at = step->otherwise) {
        for (step = &walks->steps[at];; step++) {
            uint64_t source = step->source, expected = step->value, value;
            if (__builtin_expect(source < offsets, true))
                __builtin_memcpy(&value, stack + source, sizeof value);
            else if (source - WALK_REGISTER < CPU_FRAME_REGISTERS)
                value = registers->value[source - WALK_REGISTER];
            else
                return source == WALK_END && walks->generation == generation ? (uint32_t)expected
                                                                             : 0;
            if (value != expected || step + 1 == end)
                break;
        }
    }
    return 0;
}
