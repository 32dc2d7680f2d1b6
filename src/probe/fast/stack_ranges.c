#include "probe/fast/stack_ranges.h"

#include "arch/registers.h"
#include "hooks/module_code.h"
#include "procfs/memory.h"

/* The greatest distance between a thread's outermost frame and its initial stack pointer. */
#define FIRST_FRAME_SIZE 256

/* A thread's TLS lies above its stack, in the same block. No block is smaller than this, so a stack
 * that ends so near below a thread pointer is of that thread. */
#define SMALLEST_THREAD_STACK (UINT64_C(16) << 10)

/* Copies the ranges from index `first` up to `end` to shared memory, under a seqlock: the gate
 * discards what it read if the version was odd or has changed. */
static void publish(struct stack_ranges *stacks, size_t first, size_t end)
{
    struct gate_stacks *published = stacks->published;
    published->version++;
    for (size_t i = first; i < end; i++) {
        const struct known_stack *known = &stacks->known.items[i];
        uint64_t start = known->banned ? known->range.end : known->range.start;
        atomic_store_explicit(&published->ranges[i].start, start, memory_order_release);
        atomic_store_explicit(&published->ranges[i].owner, known->owner, memory_order_release);
        atomic_store_explicit(&published->ranges[i].end, known->range.end, memory_order_release);
    }
    published->count = (uint32_t)stacks->known.count;
    published->version++;
}

/* The index of the first stack whose top is at or above the address. */
static size_t find(const struct stack_ranges *stacks, uint64_t address)
{
    size_t low = 0, high = stacks->known.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stacks->known.items[middle].range.end < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The stack at that index, or NULL. */
static struct known_stack *stack_at(const struct stack_ranges *stacks, size_t index)
{
    return index < stacks->known.count ? &stacks->known.items[index] : NULL;
}

static void withdraw(struct stack_ranges *stacks, size_t index)
{
    struct known_stack *known = stack_at(stacks, index);
    stacks->withdrawn += range_size(known->range) > 0;
    *known = (struct known_stack){{known->range.end, known->range.end}, .banned = false};
    publish(stacks, index, index + 1);
}

static void drop_withdrawn(struct stack_ranges *stacks)
{
    size_t kept = 0;
    VEC_EACH (known, &stacks->known) {
        if (range_size(known->range))
            stacks->known.items[kept++] = *known;
    }
    stacks->known.count = kept;
    stacks->withdrawn = 0;
    publish(stacks, 0, kept);
}

static bool starts_the_program(const struct probe *probe, struct frame outermost)
{
    return range_has(module_function_at(outermost.module, outermost.address),
                     address_space_program(probe->space).entry);
}

/* Whether the frame is libc's clone wrapper. A coroutine's stack can unwind completely too, but it
 * may be freed with no ptrace stop to warn us. */
static bool starts_a_thread(struct frame outermost)
{
    return code_starts_thread(module_code(
        outermost.module, outermost.address + 1 - THREAD_START_BYTES, THREAD_START_BYTES));
}

/* The first read fails at a page that a userfaultfd has yet to fill, where the second would wait.
 * The second fails at a guard page, which the first reads. */
static bool is_contiguous(const struct probe *probe, pid_t tid, const struct stack *stack,
                          struct range range)
{
    for (size_t i = 1; i < stack->depth; i++) {
        if (stack->sp[i] < stack->sp[i - 1])
            return false;
    }
    uint8_t bytes[COPY_LARGE_SIZE + CPU_SMALLEST_PAGE];
    size_t size = range.end - range.start;
    return memory_handle_read(tracee_memory(probe->tracee), tid, range.start, bytes, size) == 0 &&
           memory_read(tid, range.start, bytes, size) == 0;
}

/* Whether the range would meet a stack with another top, or its own stack has it already. */
static bool is_in_the_way(const struct stack_ranges *stacks, struct range range)
{
    size_t index = find(stacks, range.end);
    const struct known_stack *next = stack_at(stacks, index);
    if (index > 0 && stack_at(stacks, index - 1)->range.end > range.start)
        return true;
    return next && next->range.end == range.end
               ? next->banned || next->range.start <= range.start
               : stacks->known.count == GATE_STACKS || (next && next->range.start < range.end);
}

/* A live thread's stack shows that the other threads' that it meets are gone. If there is no room,
 * so must most of the rest be. */
static void withdraw_replaced(struct stack_ranges *stacks, struct range range, uint64_t owner)
{
    bool is_full = stacks->known.count - stacks->withdrawn == GATE_STACKS;
    for (size_t index = is_full ? 0 : find(stacks, range.start + 1); index < stacks->known.count;
         index++) {
        const struct known_stack *known = stack_at(stacks, index);
        if (!is_full && known->range.start >= range.end)
            break;
        if (known->owner && (known->owner != owner || known->range.end != range.end))
            withdraw(stacks, index);
    }
}

void stack_ranges_learn(struct stack_ranges *stacks, const struct probe *probe, pid_t tid,
                        const struct stack *stack, uint64_t thread_pointer)
{
    /* The callers of a cgo call are on a goroutine's stack, which no copy would hold. */
    if (address_space_program(probe->space).has_go || stack->truncated || stack->interrupted ||
        stack->depth < 2 || stack->sp[stack->depth - 1] - stack->sp[0] > COPY_LARGE_SIZE)
        return;
    struct range range = {align_down(stack->sp[0], CPU_SMALLEST_PAGE), stack->sp[stack->depth - 1]};
    struct frame outermost = stack->frames[stack->depth - 1];
    bool is_main = starts_the_program(probe, outermost);
    bool needs_owner = !is_main && probe->group->settings.is_hands_off;
    if ((!is_main && !starts_a_thread(outermost)) ||
        (needs_owner && thread_pointer - range.end >= SMALLEST_THREAD_STACK))
        return;
    uint64_t owner = needs_owner ? thread_pointer : 0;
    if (owner)
        withdraw_replaced(stacks, range, owner);
    if (stacks->withdrawn && is_in_the_way(stacks, range))
        drop_withdrawn(stacks);
    /* A child that shares the memory can call exec, after which its stack may be unmapped with no
     * exit stop to warn us. */
    if (is_in_the_way(stacks, range) || tracee_has_other_processes(probe->tracee) ||
        !is_contiguous(probe, tid, stack, range))
        return;

    size_t index = find(stacks, range.end);
    const struct known_stack *next = stack_at(stacks, index);
    bool is_known = next && next->range.end == range.end;
    stacks->withdrawn -= is_known && !range_size(next->range);
    if (!is_known)
        VEC_OPEN_GAP(&stacks->known, index);
    stacks->known.items[index] = (struct known_stack){range, owner, false};
    publish(stacks, index, is_known ? index + 1 : stacks->known.count);
}

void stack_ranges_ban(struct stack_ranges *stacks, uint64_t top)
{
    size_t index = find(stacks, top);
    struct known_stack *known = stack_at(stacks, index);
    if (known && known->range.end == top && range_size(known->range)) {
        known->banned = true;
        publish(stacks, index, index + 1);
    }
}

void stack_ranges_on_exit(struct stack_ranges *stacks, const struct thread *thread)
{
    /* Which stack belongs to a thread from before the attach is not known for sure. */
    if (!thread_first_sp(thread) && stacks->known.count) {
        stacks->known.count = stacks->withdrawn = 0;
        publish(stacks, 0, 0);
    }
    size_t index = find(stacks, thread_first_sp(thread) - FIRST_FRAME_SIZE);
    for (; index < stacks->known.count &&
           stack_at(stacks, index)->range.end <= thread_first_sp(thread) + FIRST_FRAME_SIZE;
         index++)
        withdraw(stacks, index);
}

void stack_ranges_on_signal(struct stack_ranges *stacks, const struct thread *thread)
{
    struct registers registers;
    if (stacks->known.count == stacks->withdrawn ||
        registers_read(thread_tid(thread), &registers) < 0)
        return;
    size_t index = find(stacks, registers_sp(&registers));
    if (index < stacks->known.count && !stack_at(stacks, index)->banned)
        withdraw(stacks, index);
}
