#include "unwind/unwinder.h"

#include "arch/syscall_site.h"
#include "base/clock.h"
#include "heap/deep_stack.h"
#include "symbols/saved_names.h"
#include "unwind/accessors.h"
#include "unwind/goroutine.h"
#include "unwind/layouts.h"
#include "unwind/signal_mask.h"

/* A thread waits while its deep stack is walked. So the frames beyond STACK_MAX_FRAMES are
 * rationed: one in this time, which is about 2% of it, and so many in a burst. */
#define TIME_PER_FAR_FRAME (10 * 1000)
#define FAR_FRAMES_IN_BURST 500000

#define LARGEST_GUESSED_FRAME (1 << 20)
#define LOADER_START_BYTES 128

struct unwinder {
    struct address_space *space;
    pc_translator *translate;
    void *context;
    struct layouts layouts;
    uint64_t unloads;            /* of the address space, when the caches were filled */
    uint64_t far_frames_paid_at; /* when the ration is whole again */
    bool has_left_cfi;           /* the walk in progress has taken a step without it */
    struct accessors accessors;
};

struct unwinder *unwinder_create(struct address_space *space, pc_translator *translate,
                                 void *context)
{
    struct unwinder *unwinder = xzalloc(1, sizeof *unwinder);
    unwinder->space = space;
    unwinder->translate = translate;
    unwinder->context = context;
    accessors_open(&unwinder->accessors, space);
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    accessors_close(&unwinder->accessors);
    layouts_clear(&unwinder->layouts);
    free(unwinder);
}

static uint64_t original_pc(const struct unwinder *unwinder, uint64_t pc)
{
    return unwinder->translate ? unwinder->translate(unwinder->context, pc) : pc;
}

static void note_interruption(struct stack *stack)
{
    stack->interrupted = true;
    stack->uninterrupted = min_u64(stack->uninterrupted, stack->depth);
}

/* The address that stands for the cursor's frame: one within the call instruction, or the pc that a
 * signal interrupted. A cursor that has just been started has that address as its pc already. */
static uint64_t frame_address(const struct unwinder *unwinder, unw_cursor_t *cursor,
                              bool just_started, struct stack *stack, bool *is_at_call)
{
    unw_word_t pc = 0;
    unw_get_reg(cursor, UNW_REG_IP, &pc);
    if (just_started)
        return pc;
    if (CPU_SIGNAL_TRAMPOLINE || unw_is_signal_frame(cursor) <= 0) {
        uint64_t stripped = registers_strip_code_pointer(pc);
        if (stripped != pc)
            unw_set_reg(cursor, UNW_REG_IP, stripped);
        return stripped - 1;
    }

    *is_at_call = false;
    note_interruption(stack);
    uint64_t original = original_pc(unwinder, pc);
    if (original != pc)
        unw_set_reg(cursor, UNW_REG_IP, original);
    return original;
}

/* libunwind looks up the CFI for a cursor's first pc as it is. So for a return address, pass the
 * address before it, which is within the call instruction. */
static bool start_cursor(struct accessors *accessors, unw_cursor_t *cursor, uint64_t pc)
{
    accessors_set_register(accessors, CPU_FRAME_PC, pc);
    return unw_init_remote(cursor, accessors->libunwind, accessors) == 0;
}

static bool start_at_return(struct accessors *accessors, unw_cursor_t *cursor, uint64_t address)
{
    return start_cursor(accessors, cursor, registers_strip_code_pointer(address) - 1);
}

/* If the mappings could not be read, the address is not taken for a bad one. */
static bool is_executable(const struct address_space *space, uint64_t address)
{
    const struct maps *maps = address_space_mappings(space);
    const struct mapping *mapping = maps_find(maps, address);
    return mapping ? mapping->executable : maps->mappings.count == 0;
}

static bool is_at_any_instruction(const struct unwind_request *request)
{
    return request->source == UNWIND_STOPPED || request->source == UNWIND_STILL;
}

/* A core file by gcore does not tell which parts of a file were executable. */
static bool is_code(const struct unwinder *unwinder, const struct unwind_request *request,
                    uint64_t pc)
{
    return is_executable(unwinder->space, pc) ||
           (request->source == UNWIND_STILL && address_space_module_at(unwinder->space, pc));
}

static bool start_at_first_frame(struct unwinder *unwinder, const struct unwind_request *request,
                                 unw_cursor_t *cursor)
{
    struct accessors *accessors = &unwinder->accessors;
    uint64_t pc, sp;
    if (!accessors_read_register(accessors, CPU_FRAME_PC, &pc))
        return false;
    if (!is_at_any_instruction(request))
        return start_cursor(accessors, cursor, pc - 1);
    if (is_code(unwinder, request, pc))
        return start_cursor(accessors, cursor, original_pc(unwinder, pc));

    /* The thread has called through a bad pointer, so its state is that of a function's entry. */
    if (CPU_FRAME_LR >= 0)
        return accessors_read_register(accessors, CPU_FRAME_LR, &pc) &&
               start_at_return(accessors, cursor, pc);
    if (!accessors_read_register(accessors, CPU_FRAME_SP, &sp) ||
        !accessors_read_word(accessors, sp, &pc))
        return false;
    accessors_set_register(accessors, CPU_FRAME_SP, sp + sizeof pc);
    return start_cursor(accessors, cursor, pc - 1);
}

enum step {
    STEP_FAILED,
    STEP_AT_END,
    STEP_BY_CFI,
    STEP_BY_LAYOUT, /* this and the rest leave a cursor that has just been started */
    STEP_BY_POINTER,
    STEP_BY_SIGNAL_FRAME,
};

/* A frame pointer points to the caller's frame pointer, and the return address follows that. Go
 * code always keeps frame pointers, and they may lead to another stack, a goroutine's. In other
 * code this step is a guess, so the pointer must lie above `sp` and near it. A null pointer ends a
 * chain that is known to be one. */
static enum step follow_frame_pointer(struct accessors *accessors, unw_cursor_t *cursor,
                                      uint64_t sp, bool is_go, bool is_chain)
{
    unw_word_t fp, next_fp, return_address;
    if (unw_get_reg(cursor, CPU_FRAME_FP, &fp) < 0)
        return STEP_FAILED;
    if (is_chain && fp == 0)
        return STEP_AT_END;
    uint64_t end = accessors->request->source == UNWIND_COPY ? accessors->window.end - sizeof fp
                                                             : sp + LARGEST_GUESSED_FRAME;
    if (fp % sizeof fp || (!is_go && !range_has((struct range){sp, end}, fp)) ||
        !accessors_read_word(accessors, fp, &next_fp) ||
        !accessors_read_word(accessors, fp + sizeof fp, &return_address) || !return_address)
        return STEP_FAILED;
    accessors_set_register(accessors, CPU_FRAME_FP, next_fp);
    accessors_set_register(accessors, CPU_FRAME_SP, fp + 2 * sizeof fp);
    return start_at_return(accessors, cursor, return_address) ? STEP_BY_POINTER : STEP_FAILED;
}

/* CFI restores only the registers that a call preserves. */
static void note_registers(unw_cursor_t *cursor, struct frame_registers *registers)
{
    for (int number = 0; number < CPU_FRAME_REGISTERS; number++) {
        if (unw_get_reg(cursor, number, &registers->value[number]) < 0)
            registers->value[number] = 0;
    }
    unw_get_reg(cursor, UNW_REG_IP, &registers->value[CPU_FRAME_PC]);
}

static bool start_with_registers(struct accessors *accessors, unw_cursor_t *cursor,
                                 const struct frame_registers *registers, uint64_t pc)
{
    for (int number = 0; number < CPU_FRAME_REGISTERS; number++)
        accessors_set_register(accessors, number, registers->value[number]);
    return start_cursor(accessors, cursor, pc);
}

/* The step is taken only if the word that the layout points to is a return address. */
static bool follow_layout(struct unwinder *unwinder, unw_cursor_t *cursor,
                          const struct frame_layout *layout)
{
    struct accessors *accessors = &unwinder->accessors;
    unw_word_t base, return_address;
    if (!layout || unw_get_reg(cursor, layout->base, &base) < 0 ||
        !accessors_read_word(accessors, base + layout->return_address, &return_address))
        return false;
    return_address = registers_strip_code_pointer(return_address);
    if (!layouts_is_return_address(unwinder->space, return_address))
        return false;
    struct frame_registers caller;
    note_registers(cursor, &caller);
    for (int number = 0; number < CPU_FRAME_REGISTERS; number++) {
        if (layout->saved >> number & 1 &&
            !accessors_read_word(accessors, base + layout->offsets[number], &caller.value[number]))
            return false;
    }
    caller.value[CPU_FRAME_SP] = base + layout->caller_sp;
    return start_with_registers(accessors, cursor, &caller, return_address - 1);
}

/* Where the trampoline that `address` stands for begins, or 0. */
static uint64_t find_signal_trampoline(const struct module *module, uint64_t address,
                                       bool is_at_call)
{
    if (!CPU_SIGNAL_TRAMPOLINE || !module || !module->elf)
        return 0;
    for (uint64_t back = 0; back <= (is_at_call ? 0 : CPU_SYSCALL_SIZE); back += CPU_SYSCALL_SIZE) {
        uint64_t start = address + is_at_call - back;
        size_t available;
        const uint8_t *code = elf_file_bytes(module->elf, start - module->bias, &available);
        if (code && available >= sizeof start &&
            memcmp(code, &(uint64_t){CPU_SIGNAL_TRAMPOLINE}, sizeof start) == 0)
            return start;
    }
    return 0;
}

static enum step leave_signal_trampoline(struct unwinder *unwinder, unw_cursor_t *cursor,
                                         uint64_t sp)
{
    struct frame_registers saved;
    for (size_t number = 0; number < CPU_FRAME_REGISTERS; number++) {
        if (!accessors_read_word(&unwinder->accessors,
                                 sp + CPU_SIGNAL_REGISTERS_AT + number * sizeof sp,
                                 &saved.value[number]))
            return STEP_FAILED;
    }
    uint64_t pc = original_pc(unwinder, saved.value[CPU_FRAME_PC]);
    return start_with_registers(&unwinder->accessors, cursor, &saved, pc) ? STEP_BY_SIGNAL_FRAME
                                                                          : STEP_FAILED;
}

/* As unw_step(). On a CPU with a link register libunwind guesses where it should fail, which spoils
 * the cursor. A guess shows by a read that has failed, or by a cursor that has not moved. */
static int step_by_cfi(struct accessors *accessors, unw_cursor_t *cursor)
{
    if (CPU_FRAME_LR < 0)
        return unw_step(cursor);
    unw_cursor_t before = *cursor;
    int more = unw_step(cursor);
    unw_word_t pc[2], sp[2];
    for (size_t i = 0; i < 2; i++) {
        unw_get_reg(i ? cursor : &before, UNW_REG_IP, &pc[i]);
        unw_get_reg(i ? cursor : &before, UNW_REG_SP, &sp[i]);
    }
    bool has_moved = sp[0] != sp[1] || registers_strip_code_pointer(pc[1]) - pc[0] > 1;
    if (more >= 0 && has_moved && !accessors->has_no_cfi && !accessors->has_failed_read)
        return more;
    *cursor = before;
    return -1;
}

/* The dynamic loader's entry point, from which the libraries' constructors run, has no CFI. A stack
 * that reaches it is complete. */
static bool is_loader_entry(const struct module *module, uint64_t address)
{
    return module && module->is_loader &&
           address - module->bias - elf_file_entry(module->elf) < LOADER_START_BYTES;
}

/* glibc's clone() and clone3() end their CFI before the system call, since it would be wrong in the
 * new thread. They have no frame, so in the caller the return address is on top of the stack. */
static bool leave_bare_syscall(struct unwinder *unwinder, unw_cursor_t *cursor, uint64_t pc)
{
    uint8_t code[SYSCALL_SITE_BYTES];
    return address_space_read(unwinder->space, pc - sizeof code, code, sizeof code) == 0 &&
           syscall_site_is(code) &&
           follow_layout(unwinder, cursor,
                         &(struct frame_layout){.base = CPU_FRAME_SP, .caller_sp = sizeof pc});
}

/* An interrupted function with no CFI, such as a PLT entry, has probably made no frame if the link
 * register leads to code that has CFI: a call of its own would have made it lead back to itself. */
static bool leave_by_link_register(struct unwinder *unwinder, unw_cursor_t *cursor)
{
    uint64_t link; /* unw_get_reg() would give the pc for it */
    if (!accessors_read_register(&unwinder->accessors, CPU_FRAME_LR, &link))
        return false;
    link = registers_strip_code_pointer(link);
    const struct module *module = address_space_module_at(unwinder->space, link);
    struct elf_fde fde;
    if (!module || !module->elf || !elf_file_find_fde(module->elf, link - 1 - module->bias, &fde))
        return false;
    struct frame_registers caller;
    note_registers(cursor, &caller);
    return start_with_registers(&unwinder->accessors, cursor, &caller, link - 1);
}

struct walked_frame {
    struct frame frame;
    uint64_t sp;
};

struct walk {
    struct stack *stack;
    VEC(struct walked_frame) excess; /* the frames after those that fill the stack */
    size_t certain;                  /* how many frames come before the first guessed step */
    const struct module *callee;     /* of the frame before the latest */
    /* Where there is a link register, a frame pointer may point anywhere into its frame. So a step
     * by one loses the stack pointer, and the rest of the walk can only follow that chain. */
    bool has_lost_sp;
};

static size_t walked_depth(const struct walk *walk)
{
    return walk->stack->depth + walk->excess.count;
}

static void add_frame(struct walk *walk, struct walked_frame walked)
{
    struct stack *stack = walk->stack;
    if (stack->depth == STACK_MAX_FRAMES) {
        VEC_PUSH(&walk->excess, walked);
        return;
    }
    stack->sp[stack->depth] = walked.sp;
    stack->frames[stack->depth++] = walked.frame;
}

/* Makes the stack's last frames the outermost of the walk's first `depth`. */
static void keep_both_ends(const struct walk *walk, size_t depth)
{
    struct stack *stack = walk->stack;
    size_t from = depth - DEEP_STACK_OUTER_FRAMES;
    for (size_t to = DEEP_STACK_INNER_FRAMES + 1; to < STACK_MAX_FRAMES; to++, from++) {
        struct walked_frame walked =
            from < STACK_MAX_FRAMES ? (struct walked_frame){stack->frames[from], stack->sp[from]}
                                    : walk->excess.items[from - STACK_MAX_FRAMES];
        stack->frames[to] = walked.frame;
        stack->sp[to] = walked.sp;
    }
    stack->frames[DEEP_STACK_INNER_FRAMES] = (struct frame){NULL, FRAME_OMITTED};
    if (stack->interrupted)
        stack->uninterrupted = min_u64(stack->uninterrupted, DEEP_STACK_INNER_FRAMES);
}

static enum step enter_go_chain(struct accessors *accessors, unw_cursor_t *cursor,
                                struct walked_frame walked)
{
    uint64_t fp;
    if (CPU_FRAME_LR >= 0 && goroutine_find_frame_pointer(accessors, walked.sp, &fp)) {
        accessors_set_register(accessors, CPU_FRAME_FP, fp);
        if (!start_cursor(accessors, cursor, walked.frame.address))
            return STEP_FAILED;
    }
    return follow_frame_pointer(accessors, cursor, walked.sp, true, true);
}

/* `is_at_call` is false of an interrupted frame, whose stack may be in any state. */
static enum step leave_frame(struct unwinder *unwinder, unw_cursor_t *cursor, struct walk *walk,
                             struct walked_frame walked, bool is_at_call)
{
    struct accessors *accessors = &unwinder->accessors;
    accessors->is_deep = walk->excess.count > 0;
    accessors_enter_frame(accessors, walked.frame.module);
    bool is_go = accessors->module && elf_file_is_go(accessors->module->elf);
    if (walk->has_lost_sp)
        return follow_frame_pointer(accessors, cursor, walked.sp, is_go, true);
    int more = accessors->module ? step_by_cfi(accessors, cursor) : -1;
    if (more >= 0)
        return more ? STEP_BY_CFI : STEP_AT_END;
    if (is_loader_entry(accessors->module, walked.frame.address))
        return STEP_AT_END;
    if (!accessors->has_no_cfi)
        return STEP_FAILED;

    unwinder->has_left_cfi = true;
    if (is_go)
        return enter_go_chain(accessors, cursor, walked);
    if (is_at_call && follow_layout(unwinder, cursor,
                                    layouts_find(&unwinder->layouts, unwinder->space,
                                                 walked.frame.address + 1, walk->callee)))
        return STEP_BY_LAYOUT;
    walk->certain = min_u64(walk->certain, walked_depth(walk));
    if (!is_at_call &&
        (CPU_FRAME_LR >= 0 ? leave_by_link_register(unwinder, cursor)
                           : leave_bare_syscall(unwinder, cursor, walked.frame.address)))
        return STEP_BY_LAYOUT;
    return follow_frame_pointer(accessors, cursor, walked.sp, false, false);
}

static size_t depth_allowed(const struct unwinder *unwinder)
{
    uint64_t owed = minus_u64(unwinder->far_frames_paid_at, clock_now()) / TIME_PER_FAR_FRAME;
    return owed < FAR_FRAMES_IN_BURST ? DEEP_STACK_MAX_FRAMES : STACK_MAX_FRAMES;
}

/* Frames that follow a guessed step are kept only if they reach the thread's entry, or the limit on
 * the depth. */
static void walk_frames(struct unwinder *unwinder, unw_cursor_t *cursor, struct stack *stack)
{
    bool is_stopped = is_at_any_instruction(unwinder->accessors.request);
    size_t most_restored = unwinder->accessors.request->most_restored ?: STACK_RESTORED_FRAMES;
    struct walk walk = {stack, .certain = SIZE_MAX};
    enum step step = STEP_BY_POINTER;
    size_t limit = is_stopped ? DEEP_STACK_MAX_FRAMES : depth_allowed(unwinder);
    while (step >= STEP_BY_CFI && walked_depth(&walk) < limit) {
        bool is_at_call = (!is_stopped || stack->depth > 0) && step != STEP_BY_SIGNAL_FRAME;
        uint64_t address =
            frame_address(unwinder, cursor, step >= STEP_BY_LAYOUT, stack, &is_at_call);
        const struct module *module = address_space_module_at(unwinder->space, address);
        uint64_t trampoline = find_signal_trampoline(module, address, is_at_call);
        address = trampoline ? trampoline : address;
        struct walked_frame walked = {
            .frame = {module ? module : address_space_jit_module(unwinder->space), address}};
        unw_get_reg(cursor, UNW_REG_SP, &walked.sp);
        add_frame(&walk, walked);
        stack->has_unknown_code |= !module;
        if (is_stopped && stack->depth <= most_restored && !unwinder->has_left_cfi)
            note_registers(cursor, &stack->registers[stack->restored++]);
        if (trampoline)
            note_interruption(stack);
        step = trampoline && !walk.has_lost_sp
                   ? leave_signal_trampoline(unwinder, cursor, walked.sp)
                   : leave_frame(unwinder, cursor, &walk, walked, is_at_call);
        walk.has_lost_sp |= CPU_FRAME_LR >= 0 && step == STEP_BY_POINTER;
        walk.callee = module;
    }
    stack->truncated = step != STEP_AT_END;
    size_t depth = min_u64(walked_depth(&walk), step == STEP_FAILED ? walk.certain : SIZE_MAX);
    if (walk.excess.items && depth > STACK_MAX_FRAMES && step < STEP_BY_CFI)
        keep_both_ends(&walk, depth);
    stack->depth = min_u64(stack->depth, depth);
    if (walk.excess.count)
        unwinder->far_frames_paid_at = max_u64(unwinder->far_frames_paid_at, clock_now()) +
                                       walk.excess.count * TIME_PER_FAR_FRAME;
    VEC_FREE(&walk.excess);
}

/* A module's file may be closed before the stack is named, so it has to know its addresses. */
static void note_addresses(const struct stack *stack)
{
    for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        if (frame->module)
            saved_names_note(frame->module->saved, frame->address - frame->module->bias);
    }
}

static void flush_stale_caches(struct unwinder *unwinder)
{
    if (unwinder->unloads == address_space_unloads(unwinder->space))
        return;
    unwinder->unloads = address_space_unloads(unwinder->space);
    unw_flush_cache(unwinder->accessors.libunwind, 0, 0);
    layouts_clear(&unwinder->layouts);
}

void unwinder_unwind(struct unwinder *unwinder, const struct unwind_request *request,
                     struct stack *stack)
{
    flush_stale_caches(unwinder);
    stack->depth = 0;
    stack->uninterrupted = STACK_MAX_FRAMES;
    stack->interrupted = false;
    stack->truncated = true;
    stack->has_unknown_code = false;
    stack->restored = 0;
    unwinder->has_left_cfi = false;

    unw_cursor_t cursor;
    accessors_begin(&unwinder->accessors, request, &stack->inputs);
    signal_mask_freeze(true);
    if (start_at_first_frame(unwinder, request, &cursor))
        walk_frames(unwinder, &cursor, stack);
    signal_mask_freeze(false);
    accessors_end(&unwinder->accessors);
    note_addresses(stack);

    stack->read_outside_copy = unwinder->accessors.read_outside_copy && stack->truncated;
    stack->thread_was_killed = unwinder->accessors.thread_was_killed;
    stack->uninterrupted = min_u64(stack->uninterrupted, stack->depth);
    stack->inputs.are_complete &= !stack->interrupted && !unwinder->has_left_cfi;
}
