#include "arch/frame_layout.h"

#include <capstone.h>

#include "base/map.h"
#include "decoder.h"

#define WORD 8
#define STACK_ALIGNMENT 16
#define MOST_INSTRUCTIONS 2048
#define LARGEST_FRAME (1 << 24)

/* The registers that a call preserves, as capstone and as DWARF number them. */
static const struct {
    x86_reg name;
    int number;
} PRESERVED[] = {
    {X86_REG_RBX, 3},  {X86_REG_RBP, CPU_FRAME_FP}, {X86_REG_R12, 12},
    {X86_REG_R13, 13}, {X86_REG_R14, 14},           {X86_REG_R15, 15},
};

/* One way through the function. Its layout's `return_address` follows the stack pointer. */
struct path {
    uint64_t pc;
    struct frame_layout layout;
    unsigned calls; /* that it has passed */
    bool has_changed_fp;
};

struct search {
    struct code text;
    struct decoder decoder;
    VEC(struct path) waiting;
    struct map visited;
};

static bool is_register(const cs_x86_op *operand, x86_reg name)
{
    return operand->type == X86_OP_REG && operand->reg == name;
}

static bool writes(const struct decoder *decoder, x86_reg whole, x86_reg half)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    if (cs_regs_access(decoder->handle, decoder->decoded, read, &read_count, written,
                       &written_count) != CS_ERR_OK)
        return true;
    for (size_t i = 0; i < written_count; i++) {
        if (written[i] == whole || written[i] == half)
            return true;
    }
    return false;
}

static bool move_sp(struct path *path, int64_t by)
{
    if (by < -LARGEST_FRAME || by > LARGEST_FRAME)
        return false;
    path->layout.return_address += (int32_t)by;
    return abs(path->layout.return_address) <= LARGEST_FRAME;
}

static bool set_sp_from_fp(struct path *path, int64_t offset)
{
    path->layout = (struct frame_layout){.base = CPU_FRAME_FP};
    return !path->has_changed_fp && move_sp(path, offset);
}

static bool pop(struct path *path, x86_reg name)
{
    for (size_t i = 0; i < COUNT_OF(PRESERVED); i++) {
        if (PRESERVED[i].name != name)
            continue;
        path->layout.saved |= 1U << PRESERVED[i].number;
        path->layout.offsets[PRESERVED[i].number] = path->layout.return_address;
    }
    path->has_changed_fp |= name == X86_REG_RBP;
    return name != X86_REG_RSP && move_sp(path, WORD);
}

/* Applies an instruction that is no branch. False if the stack pointer is no longer known. */
static bool track_stack(struct path *path, const struct decoder *decoder)
{
    unsigned id = decoder->decoded->id;
    const cs_x86 *x86 = &decoder->decoded->detail->x86;
    const cs_x86_op *to = x86->operands, *from = to + 1;
    if (id == X86_INS_PUSH)
        return move_sp(path, -WORD);
    if (id == X86_INS_POP)
        return pop(path, to->type == X86_OP_REG ? to->reg : X86_REG_INVALID);
    if (id == X86_INS_LEAVE)
        return set_sp_from_fp(path, 0) && pop(path, X86_REG_RBP);
    if (x86->op_count != 2 || !is_register(to, X86_REG_RSP)) {
        path->has_changed_fp |= writes(decoder, X86_REG_RBP, X86_REG_EBP);
        return !writes(decoder, X86_REG_RSP, X86_REG_ESP);
    }
    if ((id == X86_INS_ADD || id == X86_INS_SUB) && from->type == X86_OP_IMM)
        return move_sp(path, id == X86_INS_ADD ? from->imm : -from->imm);
    if (id == X86_INS_MOV && is_register(from, X86_REG_RBP))
        return set_sp_from_fp(path, 0);
    if (id != X86_INS_LEA || from->mem.index != X86_REG_INVALID)
        return false;
    return from->mem.base == X86_REG_RBP
               ? set_sp_from_fp(path, from->mem.disp)
               : from->mem.base == X86_REG_RSP && move_sp(path, from->mem.disp);
}

/* The stack is aligned at every call, so a return address lies one word off that alignment. A path
 * fails this test if it ran into the next function after a call that never returns, or if it is at
 * the jump of a switch, which otherwise looks like a tail call. */
static bool is_at_return_address(const struct frame_layout *layout)
{
    if (layout->base == CPU_FRAME_FP)
        return layout->return_address == WORD && layout->saved >> CPU_FRAME_FP & 1;
    return layout->return_address % STACK_ALIGNMENT == WORD;
}

/* False at the end of the text, on a path that was taken before, or when the search is spent. */
static bool decode_at(struct search *search, uint64_t pc, struct instruction *instruction)
{
    if (!pc || pc - search->text.address >= search->text.size ||
        search->visited.count >= MOST_INSTRUCTIONS || map_find(&search->visited, pc))
        return false;
    map_insert(&search->visited, pc);
    struct code rest = code_skip(search->text, pc - search->text.address);
    return decoder_next(&search->decoder, &rest, instruction);
}

/* Returns whether the path leaves the function. Its forks, and its rest after a call, must wait. */
static bool follow(struct search *search, struct path *path)
{
    struct instruction instruction;
    while (decode_at(search, path->pc, &instruction)) {
        unsigned id = search->decoder.decoded->id;
        bool is_direct = instruction.branch.kind == BRANCH_DIRECT;
        path->pc += instruction.code.size;
        if (instruction.kind == INSTRUCTION_RETURN ||
            (instruction.kind == INSTRUCTION_JUMP && !is_direct))
            return is_at_return_address(&path->layout);
        if (instruction.kind == INSTRUCTION_CALL) {
            VEC_PUSH(&search->waiting, *path)->calls++;
            return false;
        }
        if (instruction.kind == INSTRUCTION_JUMP)
            path->pc = instruction.branch.target;
        else if (instruction.kind == INSTRUCTION_CONDITIONAL_JUMP)
            VEC_PUSH(&search->waiting, *path)->pc = instruction.branch.target;
        else if (id == X86_INS_INT3 || id == X86_INS_UD2 || id == X86_INS_HLT ||
                 !track_stack(path, &search->decoder))
            return false;
    }
    return false;
}

/* Any call may be one that never returns, so the paths with the fewest are the surest. */
static struct path take_surest(struct search *search)
{
    size_t surest = 0;
    for (size_t i = 1; i < search->waiting.count; i++)
        surest = search->waiting.items[i].calls < search->waiting.items[surest].calls ? i : surest;
    struct path path = search->waiting.items[surest];
    VEC_SWAP_OUT(&search->waiting, surest);
    return path;
}

bool code_read_frame_layout(struct code text, uint64_t pc, struct frame_layout *layout)
{
    struct search search = {text, .visited = MAP_OF(bool)};
    decoder_open(&search.decoder);
    VEC_PUSH(&search.waiting, {pc, .layout.base = CPU_FRAME_SP});
    bool found = false;
    while (!found && search.waiting.count) {
        struct path path = take_surest(&search);
        found = follow(&search, &path);
        *layout = path.layout;
    }
    decoder_close(&search.decoder);
    VEC_FREE(&search.waiting);
    map_clear(&search.visited);
    return found;
}

/* The length of an indirect call, from its opcode on: 0xff, a ModRM byte, and what that asks for.
 */
static size_t indirect_call_length(const uint8_t *bytes, size_t size)
{
    unsigned mode = bytes[1] >> 6, operation = bytes[1] >> 3 & 7, base = bytes[1] & 7;
    bool has_index_byte = mode != 3 && base == 4;
    if (bytes[0] != 0xff || operation != 2 || (has_index_byte && size < 3))
        return 0;
    base = has_index_byte ? bytes[2] & 7 : base;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return 2 + has_index_byte + displacement;
}

/* This runs for each frame of a sample, so it does without a decoder. */
bool code_ends_in_call(struct code before_return)
{
    enum {
        DIRECT_CALL = 0xe8,
        DIRECT_CALL_BYTES = 5
    };
    for (size_t size = 2; size <= min_u64(before_return.size, CALL_MAX_BYTES); size++) {
        const uint8_t *start = before_return.bytes + before_return.size - size;
        if ((size == DIRECT_CALL_BYTES && start[0] == DIRECT_CALL) ||
            indirect_call_length(start, size) == size)
            return true;
    }
    return false;
}
