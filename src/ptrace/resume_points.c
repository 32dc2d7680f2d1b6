#include "ptrace/resume_points.h"

#include <string.h>

#include "arch/registers.h"
#include "base/log.h"
#include "procfs/memory.h"
#include "ptrace/internal.h"

/* Signal frames are found by scanning the stack for their layout, which needs no unwind
 * information. The scan stops at the end of the mapping or after this many bytes, since a stack may
 * lie in the middle of a large heap mapping. */
#define MAX_BYTES_SEARCHED (256 * 1024)
#define MAX_STACKS 4
#define CHUNK_WORDS 2048

struct search {
    pid_t tid;
    resume_point_visitor *visit;
    void *context;
};

/* Visits the saved pc of each signal frame in `stack`. If a frame's saved stack pointer is outside
 * that range, as with sigaltstack, stops and returns it. Otherwise returns 0. */
static uint64_t visit_signal_frames(const struct search *search, struct range stack)
{
    uint64_t words[CHUNK_WORDS + SIGNAL_FRAME_WORDS];
    for (uint64_t base = stack.start; base < stack.end; base += CHUNK_WORDS * sizeof *words) {
        size_t size = min_u64(sizeof words, stack.end - base);
        size_t count = memory_read_some(search->tid, base, words, size) / sizeof *words;
        for (size_t i = 0; i < CHUNK_WORDS && i + SIGNAL_FRAME_WORDS <= count; i++) {
            struct signal_frame frame;
            if (!signal_frame_at(&words[i], base + i * sizeof *words, &frame))
                continue;
            uint64_t pc = search->visit(search->context, frame.pc);
            uint64_t slot = base + (i + frame.pc_at) * sizeof *words;
            if (pc != frame.pc && memory_write(search->tid, slot, &pc, sizeof pc) < 0)
                log_debug("cannot change a signal frame of thread %d", search->tid);
            if (!range_has(stack, frame.sp))
                return frame.sp;
        }
        if (count * sizeof *words < size)
            break;
    }
    return 0;
}

static void visit_thread(const struct search *search, const struct maps *maps)
{
    struct registers registers;
    if (registers_read(search->tid, &registers) < 0)
        return;
    uint64_t pc = search->visit(search->context, registers_pc(&registers));
    if (pc != registers_pc(&registers)) {
        registers_set_pc(&registers, pc);
        registers_write(search->tid, &registers);
    }

    uint64_t sp = registers_sp(&registers);
    for (int stacks = 0; sp && stacks < MAX_STACKS; stacks++) {
        const struct mapping *mapping = maps_find(maps, sp);
        struct range stack = {align_down(sp, sizeof sp), sp + MAX_BYTES_SEARCHED};
        if (mapping)
            stack.end = min_u64(stack.end, mapping->range.end);
        sp = visit_signal_frames(search, stack);
    }
}

void resume_points_visit(const struct tracee *tracee, const struct maps *maps,
                         resume_point_visitor *visit, void *context)
{
    VEC_EACH (thread, &tracee->threads) {
        if ((*thread)->state == THREAD_HELD)
            visit_thread(&(struct search){(*thread)->tid, visit, context}, maps);
    }
}

static uint64_t empty_if_within(void *context, uint64_t pc)
{
    struct range *code = context;
    if (range_has(*code, pc))
        *code = (struct range){0};
    return pc;
}

bool resume_points_within(const struct tracee *tracee, const struct maps *maps, struct range code)
{
    resume_points_visit(tracee, maps, empty_if_within, &code);
    return code.end == 0;
}
