#include "arch/frame_layout.h"

#include "arch/epilogue.h"
#include "base/map.h"

#define MOST_INSTRUCTIONS 2048

/* One way through the function. */
struct path {
    uint64_t pc;
    struct epilogue epilogue;
    unsigned calls; /* that it has passed */
};

struct search {
    struct code text;
    struct decoder decoder;
    VEC(struct path) waiting;
    struct map visited;
};

/* False at the end of the text, on a path that was taken before, or when the search is spent. */
static bool decode_at(struct search *search, uint64_t pc, struct instruction *instruction)
{
    if (!pc || pc - search->text.address >= search->text.size ||
        search->visited.count >= MOST_INSTRUCTIONS || map_find(&search->visited, pc))
        return false;
    map_insert(&search->visited, pc);
    return decoder_at(&search->decoder, search->text, pc, instruction);
}

/* Returns whether the path leaves the function. Its forks, and its rest after a call, must wait. */
static bool follow(struct search *search, struct path *path)
{
    struct instruction instruction;
    while (decode_at(search, path->pc, &instruction) && !instruction.always_traps) {
        path->pc += instruction.code.size;
        if (instruction.kind == INSTRUCTION_RETURN ||
            (instruction.kind == INSTRUCTION_JUMP && !instruction_has_fixed_target(&instruction)))
            return true;
        if (instruction.kind == INSTRUCTION_JUMP) {
            path->pc = instruction.branch.target;
        } else if (instruction.kind == INSTRUCTION_CONDITIONAL_JUMP) {
            VEC_PUSH(&search->waiting, *path)->pc = instruction.branch.target;
        } else {
            enum epilogue_step step =
                epilogue_step(&path->epilogue, &search->decoder, &instruction);
            if (step != EPILOGUE_GOES_ON)
                return step == EPILOGUE_ENDED;
        }
        if (instruction.kind == INSTRUCTION_CALL) {
            VEC_PUSH(&search->waiting, *path)->calls++;
            return false;
        }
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
    VEC_PUSH(&search.waiting, {pc, .epilogue = epilogue_begin()});
    bool found = false;
    while (!found && search.waiting.count) {
        struct path path = take_surest(&search);
        found = follow(&search, &path) && epilogue_finish(&path.epilogue, layout);
    }
    decoder_close(&search.decoder);
    VEC_FREE(&search.waiting);
    map_clear(&search.visited);
    return found;
}
