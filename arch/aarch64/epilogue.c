/* A call has overwritten x30, so every path that leaves the function loads it from the frame. The
 * same loads restore registers and reload spills: those that come last count. */
#include "arch/epilogue.h"

#define WORD 8
#define STACK_ALIGNMENT 16

static const struct stack_place NOWHERE;
static const struct origin COMPUTED = {.is_touched = true};

static bool is_restored(int number)
{
    return number >= FIRST_RESTORED && number <= CPU_FRAME_LR;
}

static struct origin origin_of(const struct epilogue *epilogue, int number)
{
    return epilogue->registers[number - FIRST_RESTORED].origin;
}

static bool are_same(struct stack_place a, struct stack_place b)
{
    return a.base && a.base == b.base && a.offset == b.offset;
}

static bool is_below(struct stack_place a, struct stack_place b)
{
    return a.base && a.base == b.base && a.offset < b.offset;
}

/* Where a register plus an offset points. */
static struct stack_place place_of(const struct epilogue *epilogue, int number, int64_t offset)
{
    struct stack_place place = number == CPU_FRAME_SP ? epilogue->sp : NOWHERE;
    if (number == CPU_FRAME_FP && !origin_of(epilogue, number).is_touched)
        place.base = CPU_FRAME_FP;
    if (!place.base || llabs(offset) > LARGEST_FRAME ||
        llabs(place.offset + offset) > LARGEST_FRAME)
        return NOWHERE;
    return (struct stack_place){place.base, place.offset + (int32_t)offset};
}

static struct stack_place sp_after(const struct epilogue *epilogue,
                                   const struct instruction_detail *detail)
{
    const struct copy *copy = &detail->effects.copy;
    if (copy->to == CPU_FRAME_SP)
        return place_of(epilogue, copy->from, copy->plus);
    if (matches(detail->word, 0xbfe0ffff, 0x8b2063ff) && /* add or sub sp, sp, xm */
        (int)field(detail->word, 20, 16) == epilogue->number_register &&
        epilogue->number <= LARGEST_FRAME) {
        int64_t size = (int64_t)epilogue->number;
        return place_of(epilogue, CPU_FRAME_SP, bit(detail->word, 30) ? -size : size);
    }
    return effects_write(&detail->effects, CPU_FRAME_SP) ? NOWHERE : epilogue->sp;
}

static void track_number(struct epilogue *epilogue, const struct instruction *instruction)
{
    uint32_t word = instruction->detail.word, shift = 16 * field(word, 22, 21);
    uint64_t part = (uint64_t)field(word, 20, 5) << shift;
    /* Compilers take a register for this that passes no argument and no result. */
    if (matches(word, 0xff800000, 0xd2800000) && field_rd(word) > 8 && field_rd(word) < 18) {
        epilogue->number_register = field_rd(word); /* movz */
        epilogue->number = part;
    } else if (epilogue->number_register == NO_REGISTER) {
        return;
    } else if (matches(word, 0xff80001f, 0xf2800000 | (uint32_t)epilogue->number_register)) {
        epilogue->number = (epilogue->number & ~(UINT64_C(0xffff) << shift)) | part; /* movk */
    } else if (instruction->kind == INSTRUCTION_CALL ||
               effects_write(&instruction->detail.effects, epilogue->number_register)) {
        epilogue->number_register = NO_REGISTER;
    }
}

static void transfer(struct restored *restored, bool loads, struct stack_place place)
{
    if (loads)
        restored->origin =
            are_same(place, restored->saved_at) ? restored->saved : (struct origin){true, place};
    else if (!restored->origin.is_touched || !restored->saved_at.base ||
             are_same(place, restored->saved_at))
        *restored = (struct restored){restored->origin, place, restored->origin};
}

/* Whether x30 has come from a word that is now below the stack pointer. A path fails this test if
 * it is at the jump of a switch, or ran into other code after a call that never returns. */
static bool has_popped_return_address(const struct epilogue *epilogue)
{
    struct stack_place place = origin_of(epilogue, CPU_FRAME_LR).place;
    return is_below(place, epilogue->sp) && place.offset >= 0;
}

struct epilogue epilogue_begin(void)
{
    struct epilogue epilogue = {.sp.base = CPU_FRAME_SP, .number_register = NO_REGISTER};
    epilogue.registers[CPU_FRAME_LR - FIRST_RESTORED].origin = COMPUTED;
    return epilogue;
}

/* A path that loses the stack pointer goes on, since the frame pointer may bring it back. */
enum epilogue_step epilogue_step(struct epilogue *epilogue, const struct decoder *decoder,
                                 const struct instruction *instruction)
{
    (void)decoder;
    const struct effects *effects = &instruction->detail.effects;
    const struct access *access = &effects->access;
    struct stack_place sp = sp_after(epilogue, &instruction->detail);
    if (is_below(sp, epilogue->sp) && has_popped_return_address(epilogue))
        return EPILOGUE_ENDED;

    struct stack_place places[] = {place_of(epilogue, access->base, access->offset),
                                   place_of(epilogue, access->base, access->offset + WORD)};
    for (int number = FIRST_RESTORED; is_restored(number); number++) {
        if (effects_write(effects, number))
            epilogue->registers[number - FIRST_RESTORED].origin = COMPUTED;
    }
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (is_restored(access->registers[i]) && places[i].base)
            transfer(&epilogue->registers[access->registers[i] - FIRST_RESTORED], access->loads,
                     places[i]);
    }
    epilogue->sp = sp;
    track_number(epilogue, instruction);
    return EPILOGUE_GOES_ON;
}

bool epilogue_finish(const struct epilogue *epilogue, struct frame_layout *layout)
{
    *layout = (struct frame_layout){
        .base = epilogue->sp.base,
        .return_address = origin_of(epilogue, CPU_FRAME_LR).place.offset,
        .caller_sp = epilogue->sp.offset,
    };
    for (int number = FIRST_RESTORED; number <= CPU_FRAME_FP; number++) {
        struct stack_place place = origin_of(epilogue, number).place;
        if (is_below(place, epilogue->sp)) {
            layout->saved |= UINT64_C(1) << number;
            layout->offsets[number] = place.offset;
        }
    }
    return has_popped_return_address(epilogue) &&
           (layout->base == CPU_FRAME_FP || layout->caller_sp % STACK_ALIGNMENT == 0);
}
