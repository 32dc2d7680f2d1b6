#include "arch/instruction.h"

#define AUTIA1716 0xd503219f
#define AUTIB1716 0xd50321df

/* The first that matches applies. An instruction that matches none is plain. */
static const struct form {
    uint32_t mask, pattern;
    const char *mnemonic; /* NULL for what is not known to be an instruction */
    enum instruction_kind kind;
} FORMS[] = {
    {0xfc000000, 0x14000000, "b", INSTRUCTION_JUMP},
    {0xfc000000, 0x94000000, "bl", INSTRUCTION_CALL},
    {0xff00000e, 0x5400000e, "b.al", INSTRUCTION_JUMP},
    {0xff000000, 0x54000000, "b.cond", INSTRUCTION_CONDITIONAL_JUMP},
    {0x7f000000, 0x34000000, "cbz", INSTRUCTION_CONDITIONAL_JUMP},
    {0x7f000000, 0x35000000, "cbnz", INSTRUCTION_CONDITIONAL_JUMP},
    {0x7f000000, 0x36000000, "tbz", INSTRUCTION_CONDITIONAL_JUMP},
    {0x7f000000, 0x37000000, "tbnz", INSTRUCTION_CONDITIONAL_JUMP},
    /* These three include the forms that authenticate the address. */
    {0xfefff000, 0xd61f0000, "br", INSTRUCTION_JUMP},
    {0xfefff000, 0xd63f0000, "blr", INSTRUCTION_CALL},
    {0xfffff000, 0xd65f0000, "ret", INSTRUCTION_RETURN},

    {0xffffffff, A64_NOP, "nop", INSTRUCTION_NOP},
    {0xffffffff, 0xd503241f, "bti", INSTRUCTION_NOP},
    {0xffffff3f, 0xd503241f, "bti", INSTRUCTION_LANDING_PAD},
    {0xffe0001f, 0xd4200000, "brk", INSTRUCTION_BREAKPOINT},
    {0xffe0001f, 0xd4000001, "svc", INSTRUCTION_PINNED},
    {0xffe0001f, 0xd4400000, "hlt", INSTRUCTION_PINNED},
    {0xffff0000, 0x00000000, "udf", INSTRUCTION_PINNED},
    /* A branch between an exclusive load and its store may keep the store from ever succeeding. */
    {0xbfa00000, 0x08200000, "casp", INSTRUCTION_PLAIN},
    {0x3fc00000, 0x08400000, "ldxr", INSTRUCTION_PINNED},
    {0x3fc00000, 0x08000000, "stxr", INSTRUCTION_PINNED},
    /* These must be followed at once by the instruction that completes them. */
    {0xfffffc00, 0x0420bc00, "movprfx", INSTRUCTION_PINNED},
    {0xff3ee000, 0x04102000, "movprfx", INSTRUCTION_PINNED},
    {0xfbe00c00, 0x19c00400, "set", INSTRUCTION_PINNED},
    {0xfb200c00, 0x19000400, "cpy", INSTRUCTION_PINNED},
    /* These make the pc part of a signature, or the place where a transaction fails. */
    {0xffffffff, 0xd50324ff, "pacm", INSTRUCTION_PINNED},
    {0xffffdbff, 0xdac183fe, "paciasppc", INSTRUCTION_PINNED},
    {0xffc0001f, 0xf380001f, "autiasppc", INSTRUCTION_PINNED},
    {0xffffffe0, 0xd5233060, "tstart", INSTRUCTION_PINNED},
    {0xff000000, 0xd5000000, "system", INSTRUCTION_PLAIN},

    /* Any other branch or exception, and the groups that are reserved or unallocated. */
    {0x1c000000, 0x14000000, NULL, INSTRUCTION_PINNED},
    {0x9e000000, 0x00000000, NULL, INSTRUCTION_PINNED},
    {0x1a000000, 0x02000000, NULL, INSTRUCTION_PINNED},
};

static struct form form_of(uint32_t word)
{
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        if (matches(word, FORMS[i].mask, FORMS[i].pattern))
            return FORMS[i];
    }
    return (struct form){.mnemonic = "", .kind = INSTRUCTION_PLAIN};
}

void decoder_open(struct decoder *decoder)
{
    decoder->next = 0;
    decoder->known = 0;
}

void decoder_close(struct decoder *decoder)
{
    (void)decoder;
}

static bool knows(const struct decoder *decoder, int number)
{
    return number != NO_REGISTER && decoder->known >> number & 1;
}

/* False if the instruction puts nothing known in its register rd. */
static bool value_of(const struct decoder *decoder, const struct instruction *instruction,
                     struct known_value *value)
{
    uint32_t word = instruction->detail.word;
    const struct copy *copy = &instruction->detail.effects.copy;
    const struct access *access = &instruction->detail.effects.access;
    uint64_t pc = instruction->code.address;
    if (is_adr_or_adrp(word) || matches(word, 0xff000000, 0x58000000)) { /* ldr x, literal */
        *value = (struct known_value){relative_target(word, pc), !is_adr_or_adrp(word), 0, pc};
    } else if (access->loads && access->registers[0] != NO_REGISTER &&
               knows(decoder, access->base) && !decoder->values[access->base].is_loaded) {
        *value = decoder->values[access->base];
        value->address += (uint64_t)access->offset;
        value->is_loaded = true;
    } else if (access->base == NO_REGISTER && copy->to != NO_REGISTER &&
               knows(decoder, copy->from) &&
               (!decoder->values[copy->from].is_loaded || !copy->plus)) {
        *value = decoder->values[copy->from];
        value->address += (uint64_t)copy->plus;
    } else {
        return false;
    }
    value->setup_count++;
    return field_rd(word) != ZERO_REGISTER;
}

static void remember(struct decoder *decoder, const struct instruction *instruction)
{
    uint32_t word = instruction->detail.word;
    /* After its load into x17, a PLT entry puts the pointer's address in x16, and may authenticate
     * the pointer. */
    if (knows(decoder, 17) &&
        (matches(word, 0xffc003ff, 0x91000210) || word == AUTIA1716 || word == AUTIB1716))
        decoder->values[17].setup_count++;

    struct known_value value;
    bool is_known = value_of(decoder, instruction, &value);
    decoder->known &= ~instruction->detail.effects.written;
    if (is_known) {
        decoder->values[field_rd(word)] = value;
        decoder->known |= 1U << field_rd(word);
    }
    if (instruction->kind == INSTRUCTION_CALL)
        decoder->known &= (uint32_t)PRESERVED_REGISTER_MASK;
    else if (instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_RETURN ||
             instruction->kind == INSTRUCTION_LANDING_PAD || instruction->always_traps)
        decoder->known = 0;
}

static void find_target(const struct decoder *decoder, struct instruction *instruction)
{
    uint32_t word = instruction->detail.word;
    struct branch *branch = &instruction->branch;
    *branch = (struct branch){instruction->code.address, 0, BRANCH_UNKNOWN,
                              .is_call = instruction->kind == INSTRUCTION_CALL};
    if (!matches(word, 0xfe000000, 0xd6000000)) { /* not to a register */
        branch->kind = BRANCH_DIRECT;
        branch->target = relative_target(word, branch->address);
    } else if (knows(decoder, field_rn(word))) {
        const struct known_value *value = &decoder->values[field_rn(word)];
        branch->kind = value->is_loaded ? BRANCH_POINTER : BRANCH_DIRECT;
        branch->target = value->address;
        instruction->setup_count = value->setup_count;
        instruction->setup_start = value->setup_start;
    }
}

bool decoder_next(struct decoder *decoder, struct code *rest, struct instruction *instruction)
{
    if (rest->size < INSTRUCTION_SIZE || rest->address % INSTRUCTION_SIZE)
        return false;
    uint32_t word = word_at(rest->bytes);
    struct form form = form_of(word);
    if (!form.mnemonic)
        return false;

    *instruction = (struct instruction){
        .code = {rest->address, rest->bytes, INSTRUCTION_SIZE},
        .kind = form.kind,
        .always_traps = form.kind == INSTRUCTION_BREAKPOINT || !strcmp(form.mnemonic, "hlt") ||
                        !strcmp(form.mnemonic, "udf"),
        .detail = {word, effects_of(word)},
    };
    memcpy(instruction->mnemonic, form.mnemonic, strlen(form.mnemonic));
    if (rest->address != decoder->next)
        decoder->known = 0;
    if (instruction_branches(instruction))
        find_target(decoder, instruction);
    remember(decoder, instruction);
    *rest = code_skip(*rest, INSTRUCTION_SIZE);
    decoder->next = rest->address;
    return true;
}
