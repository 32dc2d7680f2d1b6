#include "effects.h"

#include "cpu.h"
#include "encoding.h"

/* The set of just that register, where 31 is the zero register. */
static uint32_t general(uint32_t number)
{
    return number < ZERO_REGISTER ? 1U << number : 0;
}

static void write_rd(struct effects *effects, uint32_t word, bool may_be_sp)
{
    effects->written |= may_be_sp ? 1U << field_rd(word) : general(field(word, 4, 0));
}

static void copy(struct effects *effects, int to, int from, int64_t plus)
{
    effects->written |= 1U << to;
    effects->copy = (struct copy){to, from, plus};
}

/* ---- Data processing */

static void process_immediate(struct effects *effects, uint32_t word)
{
    bool adds = field(word, 25, 24) == 1, sets_flags = bit(word, 29);
    bool is_logical = field(word, 25, 23) == 4, is_ands = field(word, 30, 29) == 3;
    write_rd(effects, word, (adds && !sets_flags) || (is_logical && !is_ands));
    if (matches(word, 0x9f800000, 0x91000000) && effects->written) { /* add and sub, of 64 bits */
        int64_t amount = (int64_t)field(word, 21, 10) << (bit(word, 22) ? 12 : 0);
        copy(effects, field_rd(word), field_rn(word), bit(word, 30) ? -amount : amount);
    }
}

static void process_registers(struct effects *effects, uint32_t word)
{
    int rm = (int)field(word, 20, 16);
    if (matches(word, 0x1fe00000, 0x1a400000)) /* ccmp and ccmn */
        return;
    if (matches(word, 0xffe0fc00, 0x9ac01000)) { /* irg */
        copy(effects, field_rd(word), field_rn(word), 0);
        return;
    }
    write_rd(effects, word,
             matches(word, 0x3f200000, 0x0b200000) ||    /* add and sub, extended */
                 matches(word, 0xbfe0e000, 0x9a002000)); /* addpt and subpt */
    if (matches(word, 0xffe0ffe0, 0xaa0003e0) && effects->written && rm != ZERO_REGISTER) /* mov */
        copy(effects, field_rd(word), rm, 0);
}

static void process_vectors(struct effects *effects, uint32_t word)
{
    bool converts = matches(word, 0x5f20fc00, 0x1e200000) || /* to or from an integer */
                    matches(word, 0x5f200000, 0x1e000000);   /* to or from fixed point */
    uint32_t opcode = field(word, 18, 16);
    bool is_to_vector = opcode == 2 || opcode == 3 || opcode == 7;
    if ((converts && !is_to_vector) || matches(word, 0xbfe0ec00, 0x0e002c00)) /* smov and umov */
        write_rd(effects, word, false);
}

/* ---- Loads and stores */

static void access_anywhere(struct effects *effects, int base, bool loads, bool stores)
{
    effects->access.base = base;
    effects->access.loads = loads;
    effects->access.stores = stores;
}

enum indexing {
    AT_OFFSET,
    PRE_INDEXED,
    POST_INDEXED,
};

static void access_at(struct effects *effects, uint32_t word, bool loads, enum indexing indexing,
                      int64_t offset, size_t size)
{
    access_anywhere(effects, field_rn(word), loads, !loads);
    effects->access.offset = indexing == POST_INDEXED ? 0 : offset;
    effects->access.size = size;
    if (indexing != AT_OFFSET)
        copy(effects, field_rn(word), field_rn(word), offset);
}

/* Two bits say how an access is indexed, in the same way in every encoding that has them. */
static enum indexing indexing_of(uint32_t bits)
{
    return bits == 1 ? POST_INDEXED : bits == 3 ? PRE_INDEXED : AT_OFFSET;
}

/* Notes the general register at one position of the access. */
static void transfer(struct effects *effects, size_t position, uint32_t number, bool is_whole)
{
    if (effects->access.loads)
        effects->written |= general(number);
    if (is_whole && number != ZERO_REGISTER)
        effects->access.registers[position] = (int)number;
}

static void access_pair(struct effects *effects, uint32_t word)
{
    uint32_t opc = field(word, 31, 30);
    bool is_vector = bit(word, 26), loads = bit(word, 22);
    bool is_stgp = !is_vector && opc == 1 && !loads;
    size_t each = is_vector ? 4U << min_u64(opc, 2) : opc >= 2 || is_stgp ? 8 : 4;
    access_at(effects, word, loads, indexing_of(field(word, 24, 23)),
              signed_field(word, 21, 15) * (int64_t)(is_stgp ? 16 : each), 2 * each);
    if (!is_vector) {
        transfer(effects, 0, field(word, 4, 0), each == 8);
        transfer(effects, 1, field(word, 14, 10), each == 8);
    }
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void access_exclusive(struct effects *effects, uint32_t word)
{
    uint32_t rs = field(word, 20, 16);
    bool is_ordered = bit(word, 23), loads = bit(word, 22);
    bool swaps = bit(word, 21) && (is_ordered || !bit(word, 31));
    access_anywhere(effects, field_rn(word), loads || swaps, !loads || swaps);
    if (swaps)
        effects->written |= general(rs) | (is_ordered ? 0 : general(rs + 1));
    else if (loads)
        effects->written |= general(field(word, 4, 0)) | general(field(word, 14, 10));
    else
        effects->written |= general(rs); /* the status of an exclusive store, or else 31 */
}

/* Any of its register fields may be written, and so may memory. */
static void access_unknown(struct effects *effects, uint32_t word)
{
    access_anywhere(effects, field_rn(word), true, true);
    effects->written |= general(field(word, 4, 0)) | general(field(word, 4, 0) + 1) |
                        general(field(word, 20, 16)) | 1U << field_rn(word);
}

static void access_atomic(struct effects *effects, uint32_t word)
{
    access_anywhere(effects, field_rn(word), true, true);
    write_rd(effects, word, false);
    if (field(word, 15, 12) > 8 && field(word, 15, 12) != 12) /* such as ld64b; 12 is ldapr */
        effects->written |= ~(1U << CPU_FRAME_SP);
}

/* One register, with an immediate or a register as the offset. */
static void access_single(struct effects *effects, uint32_t word)
{
    uint32_t scale = field(word, 31, 30), opc = field(word, 23, 22);
    bool is_vector = bit(word, 26), loads = is_vector ? opc & 1 : opc != 0;
    if (!is_vector && scale == 3 && opc == 2) /* prfm */
        return;
    size_t size = is_vector && opc >= 2 ? 16 : 1U << scale;
    bool is_ordered = !bit(word, 29); /* ldapur and stlur */
    if (bit(word, 24) && !is_ordered)
        access_at(effects, word, loads, AT_OFFSET, (int64_t)(field(word, 21, 10) * size), size);
    else if (!bit(word, 21))
        access_at(effects, word, loads, indexing_of(field(word, 11, 10)),
                  signed_field(word, 20, 12), size);
    else
        access_anywhere(effects, field_rn(word), loads, !loads);
    if (!is_vector)
        transfer(effects, 0, field(word, 4, 0), effects->access.size == 8);
}

/* Of memory tagging. */
static void access_tags(struct effects *effects, uint32_t word)
{
    if (matches(word, 0xffe00c00, 0xd9600000)) /* ldg */
        return;
    if (!field(word, 11, 10)) /* of many tags */
        access_unknown(effects, word);
    else
        access_at(effects, word, false, indexing_of(field(word, 11, 10)),
                  signed_field(word, 20, 12) * 16, bit(word, 23) ? 32 : 16);
}

static void access_memory(struct effects *effects, uint32_t word)
{
    if (is_load_literal(word)) {
        if (!bit(word, 26) && field(word, 31, 30) != 3)
            write_rd(effects, word, false);
    } else if (matches(word, 0x3f000000, 0x08000000)) {
        access_exclusive(effects, word);
    } else if (matches(word, 0xbe000000, 0x0c000000)) { /* ld1 to ld4, and st1 to st4 */
        access_anywhere(effects, field_rn(word), bit(word, 22), !bit(word, 22));
        effects->written |= (uint32_t)bit(word, 23) << field_rn(word);
    } else if (field(word, 29, 28) == 2) {
        access_pair(effects, word);
    } else if (matches(word, 0x3b200c00, 0x38200000)) {
        access_atomic(effects, word);
    } else if (matches(word, 0xff200000, 0xd9200000)) {
        access_tags(effects, word);
    } else if ((field(word, 29, 28) == 3 && !matches(word, 0x01200400, 0x00200400)) || /* ldraa */
               matches(word, 0x3f200c00, 0x19000000)) {
        access_single(effects, word);
    } else {
        access_unknown(effects, word);
    }
}

/* ---- The rest */

static void branch_or_system(struct effects *effects, uint32_t word)
{
    if (is_bl(word) || is_blr(word))
        effects->written = 1U << CPU_FRAME_LR;
    else if (matches(word, 0xff000000, 0xd4000000)) /* svc returns in x0 */
        effects->written = 1;
    else if (word == 0xd503251f) /* chkfeat */
        effects->written = 1U << 16;
    else if (matches(word, 0xffa00000, 0xd5200000)) /* mrs and sysl; mrrs writes a pair */
        effects->written =
            general(field(word, 4, 0)) | (bit(word, 22) ? general(field(word, 4, 0) + 1) : 0);
    else if (matches(word, 0xfff80000, 0xd5080000) && field_rd(word) != ZERO_REGISTER) /* dc zva */
        access_anywhere(effects, field_rd(word), false, true);
}

/* SVE and SME have too many forms to tell apart. But only their last field names a register that is
 * written, and all their stores start with three bits that are set. */
static void scalable(struct effects *effects, uint32_t word)
{
    write_rd(effects, word, matches(word, 0xffa0f000, 0x04205000)); /* addvl and addpl */
    if (field(word, 31, 29) == 7)
        access_anywhere(effects, field_rn(word), false, true);
}

struct effects effects_of(uint32_t word)
{
    struct effects effects = {
        .copy.to = NO_REGISTER,
        .access = {.base = NO_REGISTER, .registers = {NO_REGISTER, NO_REGISTER}},
    };
    if (field(word, 28, 26) == 4)
        process_immediate(&effects, word);
    else if (field(word, 28, 26) == 5)
        branch_or_system(&effects, word);
    else if (field(word, 27, 25) == 5)
        process_registers(&effects, word);
    else if (field(word, 27, 25) == 7)
        process_vectors(&effects, word);
    else if (bit(word, 27))
        access_memory(&effects, word);
    else
        scalable(&effects, word);
    return effects;
}
