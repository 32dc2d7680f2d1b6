/* The fields of an A64 instruction, and the encodings that several files look for. They are those
 * of the Arm Architecture Reference Manual, chapter "A64 Instruction Set Encoding". */
#pragma once

#include <string.h>

#include "base/common.h"

#define INSTRUCTION_SIZE 4

/* As a register's number in an instruction, 31 is either sp or this. */
#define ZERO_REGISTER 31

#define A64_NOP 0xd503201f
#define A64_PACIASP 0xd503233f
#define A64_PACIBSP 0xd503237f
#define A64_SVC_0 0xd4000001

static inline uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
    return (word & mask) == pattern;
}

/* Bits `high` down to `low`. */
static inline uint32_t field(uint32_t word, unsigned high, unsigned low)
{
    return word << (31 - high) >> (31 - high + low);
}

static inline int64_t signed_field(uint32_t word, unsigned high, unsigned low)
{
    return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

static inline bool bit(uint32_t word, unsigned position)
{
    return word >> position & 1;
}

/* The register that is written, loaded or stored; and the first operand, or an address's base. */
static inline int field_rd(uint32_t word)
{
    return (int)field(word, 4, 0);
}

static inline int field_rn(uint32_t word)
{
    return (int)field(word, 9, 5);
}

/* b and bl. */
static inline bool is_b_or_bl(uint32_t word)
{
    return matches(word, 0x7c000000, 0x14000000);
}

static inline bool is_bl(uint32_t word)
{
    return is_b_or_bl(word) && bit(word, 31);
}

/* b.cond and bc.cond. */
static inline bool is_b_cond(uint32_t word)
{
    return matches(word, 0xff000000, 0x54000000);
}

/* cbz and cbnz. */
static inline bool is_cbz(uint32_t word)
{
    return matches(word, 0x7e000000, 0x34000000);
}

/* tbz and tbnz. */
static inline bool is_tbz(uint32_t word)
{
    return matches(word, 0x7e000000, 0x36000000);
}

/* blr, blraa, blraaz, blrab and blrabz. */
static inline bool is_blr(uint32_t word)
{
    return matches(word, 0xfefff000, 0xd63f0000);
}

/* bti c, bti j and bti jc. A bare bti admits no branch. */
static inline bool is_bti(uint32_t word)
{
    return matches(word, 0xffffff3f, 0xd503241f) && field(word, 7, 6);
}

static inline bool is_adr_or_adrp(uint32_t word)
{
    return matches(word, 0x1f000000, 0x10000000);
}

/* ldr, ldrsw and prfm with an address that is relative to the pc. */
static inline bool is_load_literal(uint32_t word)
{
    return matches(word, 0x3b000000, 0x18000000);
}

/* movz, with no shift, to a register of either size. */
static inline bool is_move_of(uint32_t word, int to, uint32_t value)
{
    return matches(word, 0x7fffffff, 0x52800000 | value << 5 | (uint32_t)to);
}

/* Whether it puts the number of the system call clone or clone3 in its register. */
static inline bool selects_clone(uint32_t word)
{
    return is_move_of(word, 8, 220) || is_move_of(word, 8, 435);
}

/* adrp counts in pages of this size, whatever the kernel's are. */
#define ADRP_PAGE 4096

/* The address that one of the pc-relative instructions above refers to. */
static inline uint64_t relative_target(uint32_t word, uint64_t pc)
{
    if (is_adr_or_adrp(word)) {
        uint64_t distance = (uint64_t)(signed_field(word, 23, 5) * 4 + field(word, 30, 29));
        return bit(word, 31) ? align_down(pc, ADRP_PAGE) + distance * ADRP_PAGE : pc + distance;
    }
    int64_t words = is_b_or_bl(word) ? signed_field(word, 25, 0)
                    : is_tbz(word)   ? signed_field(word, 18, 5)
                                     : signed_field(word, 23, 5);
    return pc + (uint64_t)(words * INSTRUCTION_SIZE);
}
