/* Each test forks a child that stops under ptrace, at the bottom of a known chain of calls. No
 * probe and no tracer is involved. */
#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap/deep_stack.h"
#include "unwind/unwinder.h"

#include "tests/unit/unit.h"

#define NOINLINE __attribute__((noinline))
#define DEPTH 5

static volatile int after_call; /* a store to it keeps a call from becoming a jump */

static void stop_here(int unused)
{
    (void)unused;
    kill(getpid(), SIGSTOP);
    after_call = 1;
}

static void stop_in_handler(int unused)
{
    (void)unused;
    signal(SIGUSR1, stop_here);
    kill(getpid(), SIGUSR1);
    after_call = 2;
}

// NOLINTNEXTLINE(misc-no-recursion): the recursion makes the frames
static NOINLINE void descend(int depth, void (*volatile bottom)(int))
{
    if (depth > 1)
        descend(depth - 1, bottom);
    else
        bottom(0);
    after_call = depth;
}

struct child {
    pid_t pid;
    struct module_store *store;
    struct address_space *space;
    struct unwinder *unwinder;
    struct frame_registers registers;
    uint8_t *copy; /* of its stack, from the stack pointer to the end of the mapping */
    size_t copy_size;
};

static struct frame_registers read_registers(pid_t pid)
{
    struct frame_registers registers;
    void *thread = _UPT_create(pid);
    for (int number = 0; number < CPU_FRAME_REGISTERS; number++)
        assert_int_equal(_UPT_access_reg(NULL, number, &registers.value[number], 0, thread), 0);
    _UPT_destroy(thread);
    return registers;
}

static uint8_t *read_stack(const struct child *child)
{
    uint8_t *bytes = xzalloc(child->copy_size, 1);
    assert_int_equal(address_space_read(child->space, child->registers.value[CPU_FRAME_SP], bytes,
                                        child->copy_size),
                     0);
    return bytes;
}

static struct child start_child(int depth, void (*bottom)(int))
{
    struct child child = {.pid = fork()};
    assert_true(child.pid >= 0);
    if (child.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        descend(depth, bottom);
        _exit(1);
    }
    int status;
    while (waitpid(child.pid, &status, 0) == child.pid && WSTOPSIG(status) == SIGUSR1)
        ptrace(PTRACE_CONT, child.pid, 0, SIGUSR1);
    assert_true(WIFSTOPPED(status));

    static const struct debug_search search;
    child.store = module_store_create(&search);
    child.space = address_space_create(child.store);
    assert_true(address_space_read_mappings(child.space, child.pid));
    assert_true(address_space_update_modules(child.space));
    child.unwinder = unwinder_create(child.space, NULL, NULL);

    child.registers = read_registers(child.pid);
    uint64_t sp = child.registers.value[CPU_FRAME_SP];
    child.copy_size = maps_find(address_space_mappings(child.space), sp)->range.end - sp;
    child.copy = read_stack(&child);
    return child;
}

static void kill_child(struct child *child)
{
    if (child->pid && kill(child->pid, SIGKILL) == 0)
        waitpid(child->pid, NULL, 0);
    child->pid = 0;
}

static void release_child(struct child *child)
{
    kill_child(child);
    free(child->copy);
    unwinder_destroy(child->unwinder);
    address_space_destroy(child->space);
    module_store_destroy(child->store);
}

static struct stack unwind(const struct child *child, enum unwind_source source)
{
    struct stack stack;
    struct unwind_request request = {source, .tid = child->pid};
    if (source == UNWIND_COPY || source == UNWIND_PARKED)
        request.registers = &child->registers;
    if (source == UNWIND_COPY) {
        request.copy = child->copy;
        request.copy_size = child->copy_size;
    }
    unwinder_unwind(child->unwinder, &request, &stack);
    return stack;
}

static void assert_whole_and_equal(const struct stack *stack, const struct stack *expected)
{
    assert_false(stack->truncated);
    assert_int_equal(stack->depth, expected->depth);
    assert_memory_equal(stack->frames, expected->frames, stack->depth * sizeof *stack->frames);
    assert_memory_equal(stack->sp, expected->sp, stack->depth * sizeof *stack->sp);
}

static size_t frames_in_descend(const struct child *child, const struct stack *stack)
{
    const struct module *program = address_space_executable(child->space);
    struct elf_fde fde;
    assert_true(elf_file_find_fde(program->elf, (uintptr_t)descend - program->bias, &fde));
    size_t count = 0;
    for (size_t i = 0; i < stack->depth; i++)
        count += range_has(fde.code, stack->frames[i].address - program->bias);
    return count;
}

static void test_stopped_thread_gets_the_frames_of_the_stock_accessors(void **state)
{
    (void)state;
    struct child child = start_child(DEPTH, stop_here);
    struct stack stack = unwind(&child, UNWIND_STOPPED);
    assert_false(stack.truncated || stack.interrupted || stack.has_unknown_code);
    assert_int_equal(frames_in_descend(&child, &stack), DEPTH);

    unw_addr_space_t stock = unw_create_addr_space(&_UPT_accessors, 0);
    void *thread = _UPT_create(child.pid);
    unw_cursor_t cursor;
    assert_int_equal(unw_init_remote(&cursor, stock, thread), 0);
    for (size_t i = 0; i < stack.depth; i++) {
        unw_word_t pc, sp;
        unw_get_reg(&cursor, UNW_REG_IP, &pc);
        unw_get_reg(&cursor, UNW_REG_SP, &sp);
        assert_int_equal(stack.frames[i].address, i == 0 ? pc : pc - 1);
        assert_int_equal(stack.sp[i], sp);
        assert_int_equal(unw_step(&cursor) > 0, i + 1 < stack.depth);
    }
    _UPT_destroy(thread);
    unw_destroy_addr_space(stock);
    release_child(&child);
}

static void test_parked_thread_needs_no_ptrace_stop(void **state)
{
    (void)state;
    struct child child = start_child(DEPTH, stop_here);
    struct stack expected = unwind(&child, UNWIND_STOPPED_AT_RETURN);
    assert_int_equal(ptrace(PTRACE_DETACH, child.pid, 0, SIGSTOP), 0);
    assert_int_equal(waitpid(child.pid, NULL, WUNTRACED), child.pid);

    struct stack parked = unwind(&child, UNWIND_PARKED), stopped = unwind(&child, UNWIND_STOPPED);
    assert_whole_and_equal(&parked, &expected);
    assert_true(stopped.truncated && stopped.depth == 0);
    release_child(&child);
}

static void test_copy_needs_no_process(void **state)
{
    (void)state;
    struct child child = start_child(DEPTH, stop_here);
    struct stack expected = unwind(&child, UNWIND_STOPPED_AT_RETURN);
    kill_child(&child);
    struct stack copied = unwind(&child, UNWIND_COPY);
    assert_whole_and_equal(&copied, &expected);
    release_child(&child);
}

static void test_inputs_alone_decide_the_frames(void **state)
{
    (void)state;
    struct child child = start_child(DEPTH, stop_here);
    struct stack parked = unwind(&child, UNWIND_PARKED);
    assert_true(parked.inputs.are_complete);
    memset(child.copy, 0xa5, child.copy_size);
    memset(&child.registers, 0xa5, sizeof child.registers);
    for (size_t i = 0; i < parked.inputs.count; i++) {
        uint32_t source = parked.inputs.sources[i];
        if (source >= UNWIND_INPUT_REGISTER)
            child.registers.value[source - UNWIND_INPUT_REGISTER] = parked.inputs.values[i];
        else
            memcpy(child.copy + source, &parked.inputs.values[i], sizeof(uint64_t));
    }
    struct stack copied = unwind(&child, UNWIND_COPY);
    assert_whole_and_equal(&copied, &parked);
    assert_int_equal(copied.inputs.count, parked.inputs.count);
    release_child(&child);

    child = start_child(DEPTH, stop_in_handler);
    assert_false(unwind(&child, UNWIND_COPY).inputs.are_complete);
    release_child(&child);
}

static void test_copy_that_is_too_short_is_truncated_and_says_why(void **state)
{
    (void)state;
    struct child child = start_child(DEPTH, stop_here);
    struct stack whole = unwind(&child, UNWIND_COPY);
    assert_false(whole.read_outside_copy);
    child.copy_size = whole.sp[3] - whole.sp[0];
    struct stack cut = unwind(&child, UNWIND_COPY);
    assert_true(cut.truncated && cut.read_outside_copy);
    assert_int_equal(cut.depth, 4);
    assert_memory_equal(cut.frames, whole.frames, cut.depth * sizeof *cut.frames);
    release_child(&child);
}

static void test_stack_that_is_too_deep_keeps_both_its_ends(void **state)
{
    (void)state;
    struct child child = start_child(2 * STACK_MAX_FRAMES, stop_here);
    struct stack stack = unwind(&child, UNWIND_STOPPED);
    assert_false(stack.truncated);
    assert_int_equal(stack.depth, STACK_MAX_FRAMES);
    assert_int_equal(stack.frames[DEEP_STACK_INNER_FRAMES].address, FRAME_OMITTED);
    for (size_t i = 1; i < stack.depth; i++)
        assert_true(stack.sp[i] > stack.sp[i - 1]);
    assert_int_equal(stack.frames[0].address, child.registers.value[CPU_FRAME_PC]);
    release_child(&child);
}

static void test_call_through_a_bad_pointer_starts_at_the_caller(void **state)
{
    (void)state;
    struct child child = start_child(DEPTH, (void (*)(int))8);
    struct stack stack = unwind(&child, UNWIND_STOPPED);
    assert_false(stack.truncated);
    assert_int_equal(frames_in_descend(&child, &stack), DEPTH);
    stack.depth = 1;
    assert_int_equal(frames_in_descend(&child, &stack), 1);
    release_child(&child);
}

static uint64_t one_byte_earlier(void *context, uint64_t pc)
{
    (void)context;
    return pc - 1;
}

/* The unwinder gives libunwind the translated pc, which libunwind then tries to write back. */
static void test_interrupted_pc_is_translated_but_never_written_to_the_process(void **state)
{
    (void)state;
    struct child child = start_child(DEPTH, stop_in_handler);
    struct stack plain = unwind(&child, UNWIND_STOPPED);
    assert_true(plain.interrupted && !plain.truncated);
    assert_in_range(plain.uninterrupted, 2, plain.depth - DEPTH);

    unwinder_destroy(child.unwinder);
    child.unwinder = unwinder_create(child.space, one_byte_earlier, NULL);
    struct stack translated = unwind(&child, UNWIND_STOPPED);
    plain.frames[0].address--;
    plain.frames[plain.uninterrupted].address--;
    assert_whole_and_equal(&translated, &plain);

    struct frame_registers registers = read_registers(child.pid);
    uint8_t *bytes = read_stack(&child);
    assert_memory_equal(&registers, &child.registers, sizeof registers);
    assert_memory_equal(bytes, child.copy, child.copy_size);
    free(bytes);
    release_child(&child);
}

/* Whether sigprocmask() can block a signal now. The context is where to note that. */
static uint64_t try_to_block(void *context, uint64_t pc)
{
    sigset_t set, old, now;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_UNBLOCK, &set, &old);
    sigprocmask(SIG_BLOCK, &set, NULL);
    pthread_sigmask(SIG_SETMASK, &old, &now);
    *(int *)context = sigismember(&now, SIGUSR2);
    return pc;
}

static void test_sigprocmask_is_overridden_only_during_an_unwind(void **state)
{
    (void)state;
    struct child child = start_child(DEPTH, stop_here);
    int before = -1, during = -1, after = -1;
    unwinder_destroy(child.unwinder);
    child.unwinder = unwinder_create(child.space, try_to_block, &during);
    try_to_block(&before, 0);
    unwind(&child, UNWIND_STOPPED);
    try_to_block(&after, 0);
    assert_true(before == 1 && during == 0 && after == 1);
    release_child(&child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_stopped_thread_gets_the_frames_of_the_stock_accessors),
        cmocka_unit_test(test_parked_thread_needs_no_ptrace_stop),
        cmocka_unit_test(test_copy_needs_no_process),
        cmocka_unit_test(test_inputs_alone_decide_the_frames),
        cmocka_unit_test(test_copy_that_is_too_short_is_truncated_and_says_why),
        cmocka_unit_test(test_stack_that_is_too_deep_keeps_both_its_ends),
        cmocka_unit_test(test_call_through_a_bad_pointer_starts_at_the_caller),
        cmocka_unit_test(test_interrupted_pc_is_translated_but_never_written_to_the_process),
        cmocka_unit_test(test_sigprocmask_is_overridden_only_during_an_unwind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
