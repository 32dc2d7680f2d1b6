#include "ptrace/resume_points.h"

#include <errno.h>

#include "base/page.h"
#include "ptrace/internal.h"
#include "ptrace/poke.h"

/* Signal frames are found by scanning the stack for their layout, which needs no unwind
 * information. The scan stops at the end of the mapping or after this many bytes, since a stack may
 * lie in the middle of a large heap mapping. */
#define MAX_BYTES_SEARCHED (256 * 1024)
#define MAX_STACKS 4
#define CHUNK_WORDS 2048

struct search {
    struct thread *thread;
    resume_point_visitor *visit;
    void *context;
    bool failed;
};

/* A thread that waits in the kernel may wake and read its signal frame as we write to it. */
static void move_frame(struct search *search, uint64_t slot, uint64_t pc)
{
    const struct thread *thread = search->thread;
    int result =
        thread->state == THREAD_HELD ? tracee_poke(thread->tracee, slot, &pc, sizeof pc) : -EBUSY;
    search->failed |= result < 0 && result != -ESRCH;
}

/* Visits the saved pc of each signal frame in `stack`. If a frame's saved stack pointer is outside
 * that range, as with sigaltstack, stops and returns it. Otherwise returns 0. */
static uint64_t visit_signal_frames(struct search *search, struct range stack)
{
    struct thread *thread = search->thread;
    bool is_held = thread->state == THREAD_HELD, has_frame = false;
    if (is_held && range_has(thread->held.frameless, stack.start) &&
        stack.end <= thread->held.frameless.end)
        return 0;
    uint64_t words[CHUNK_WORDS + SIGNAL_FRAME_WORDS];
    for (uint64_t base = stack.start; base < stack.end; base += CHUNK_WORDS * sizeof *words) {
        size_t size = min_u64(sizeof words, stack.end - base);
        size_t count =
            memory_handle_read_some(&thread->tracee->memory, thread->tid, base, words, size) /
            sizeof *words;
        search->failed |= count == 0 && errno != EFAULT && errno != ESRCH;
        for (size_t i = 0; i < CHUNK_WORDS && i + SIGNAL_FRAME_WORDS <= count; i++) {
            struct signal_frame frame;
            if (!signal_frame_at(&words[i], base + i * sizeof *words, &frame))
                continue;
            has_frame = true;
            uint64_t pc = search->visit(search->context, frame.pc);
            if (pc != frame.pc)
                move_frame(search, base + (i + frame.pc_at) * sizeof *words, pc);
            if (!range_has(stack, frame.sp))
                return frame.sp;
        }
        if (count * sizeof *words < size)
            break;
    }
    if (is_held && !has_frame && !search->failed)
        thread->held.frameless = stack;
    return 0;
}

/* These two visit the thread's pc, and return its stack pointer or 0. */
static uint64_t visit_held(struct search *search)
{
    struct held_facts *known = &search->thread->held;
    if (known->pc && search->visit(search->context, known->pc) == known->pc)
        return known->sp;
    known->pc = 0;
    pid_t tid = search->thread->tid;
    struct registers registers;
    int result = registers_read(tid, &registers);
    uint64_t pc = result < 0 ? 0 : search->visit(search->context, registers_pc(&registers));
    if (result == 0 && pc != registers_pc(&registers)) {
        registers_set_pc(&registers, pc);
        result = registers_write(tid, &registers);
    }
    search->failed |= result < 0 && result != -ESRCH;
    return result < 0 ? 0 : registers_sp(&registers);
}

static uint64_t visit_sleeper(struct search *search)
{
    struct kernel_entry entry = search->thread->kernel_entry;
    search->failed |= !entry.pc || search->visit(search->context, entry.pc) != entry.pc;
    return entry.sp;
}

static void visit_thread(struct search *search, const struct maps *maps)
{
    uint64_t sp = search->thread->state == THREAD_HELD ? visit_held(search) : visit_sleeper(search);
    for (int stacks = 0; sp && stacks < MAX_STACKS; stacks++) {
        const struct mapping *mapping = maps_find(maps, sp);
        struct range stack = {align_down(sp, sizeof sp), sp + MAX_BYTES_SEARCHED};
        if (mapping)
            stack.end = min_u64(stack.end, mapping->range.end);
        sp = visit_signal_frames(search, stack);
    }
}

bool resume_points_visit(const struct tracee *tracee, const struct maps *maps,
                         resume_point_visitor *visit, void *context)
{
    struct search search = {.visit = visit, .context = context};
    VEC_EACH (thread, &tracee->threads) {
        search.thread = *thread;
        if ((*thread)->state == THREAD_HELD || (*thread)->state == THREAD_RUNNING)
            visit_thread(&search, maps);
    }
    return !search.failed;
}

static uint64_t stay(void *context, uint64_t pc)
{
    (void)context;
    return pc;
}

/* A thread library puts the thread pointer in the last page of a stack's mapping. If this guess
 * falls short, the stack is searched again. */
void resume_points_search_early(struct thread *thread, const struct registers *registers)
{
    uint64_t sp = thread->held.sp = registers_sp(registers);
    thread->held.pc = registers_pc(registers);
    struct range stack = {align_down(sp, sizeof sp), align_up(thread->pointer, page_size())};
    if (stack.start < stack.end && range_size(stack) <= MAX_BYTES_SEARCHED)
        visit_signal_frames(&(struct search){thread, .visit = stay}, stack);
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
    return !resume_points_visit(tracee, maps, empty_if_within, &code) || code.end == 0;
}
