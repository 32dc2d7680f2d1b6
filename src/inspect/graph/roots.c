#include "inspect/graph/roots.h"

#include <sys/syscall.h>

#include "arch/register_sets.h"
#include "inspect/account.h"
#include "inspect/graph/low_pointers.h"
#include "inspect/graph/vectors.h"

/* So much of a stack's top may be the frames of malloc or free. */
#define ALLOCATOR_FRAMES 512

struct finder {
    struct graph *graph;
    struct subject *subject;
    struct window window;
    uint8_t *is_held;  /* a bit for each block */
    range_list unread; /* the memory that may hold roots, and has not been looked at */
    struct vector_search vectors;

    /* Of what is being scanned. */
    enum root_type type;
    pid_t tid;
    bool is_of_glibc;
    bool may_hold_chunks; /* the allocator may be at work here, with pointers to headers */
};

static struct root_pointer make_root(const struct finder *finder, block_id block, uint64_t at)
{
    bool is_of_thread = finder->type == ROOT_STACK || finder->type == ROOT_TLS;
    return (struct root_pointer){is_of_thread ? (uint64_t)finder->tid : at, block, finder->type};
}

static void add_root(struct finder *finder, block_id block, uint64_t at)
{
    if (block_set_has(finder->is_held, block) ||
        !graph_take_memory(finder->graph, sizeof(struct root_pointer)))
        return;
    block_set_add(finder->is_held, block);
    VEC_PUSH(&finder->graph->roots, make_root(finder, block, at));
}

/* malloc leaves the addresses of chunks all over the stack. The C library and the loader keep the
 * sizes of the CPU's caches, which lie in the range of a low heap. But the loader also holds blocks
 * by an address that it has rounded up, which may then start a page. */
static enum likeness judge(const struct finder *finder, struct found_pointer pointer,
                           block_id block)
{
    uint64_t address = block_address(&finder->graph->blocks, block);
    if (finder->type == ROOT_STACK && graph_is_next_chunk(finder->graph, block, pointer.value))
        return graph_padding(finder->graph, block) >= sizeof address ? LIKE_A_NUMBER : LIKE_EITHER;
    if (finder->is_of_glibc && pointer.value <= UINT32_MAX && pointer.value != address &&
        pointer.at % sizeof address == 0 && pointer.value % CPU_SMALLEST_PAGE == 0)
        return LIKE_EITHER;
    return low_pointer_likeness(pointer, address);
}

static inline void take_pointer(void *context, struct found_pointer pointer)
{
    struct finder *finder = context;
    struct graph *graph = finder->graph;
    if (finder->may_hold_chunks && graph->has_glibc_blocks) {
        block_id block = block_list_find(&graph->blocks, pointer.value + 16);
        if (block != NO_BLOCK && block_address(&graph->blocks, block) == pointer.value + 16)
            add_root(finder, block, pointer.at);
    }
    block_id block = block_list_find(&graph->blocks, pointer.value);
    vectors_search(&finder->vectors, graph, pointer, block);
    if (block == NO_BLOCK)
        return;
    enum likeness likeness = judge(finder, pointer, block);
    if (likeness == LIKE_A_POINTER)
        add_root(finder, block, pointer.at);
    else if (likeness != LIKE_A_NUMBER && graph_take_memory(graph, sizeof(struct root_pointer)))
        VEC_PUSH(&graph->weak_roots, make_root(finder, block, pointer.at));
}

static void scan_words(struct finder *finder, const void *bytes, size_t size, uint64_t address)
{
    pointer_scan(&finder->graph->filter, bytes, size / sizeof(uint64_t), address, take_pointer,
                 finder);
}

static void scan_pages(struct finder *finder, struct range range)
{
    const uint64_t word = sizeof(uint64_t);
    range = (struct range){align_down(range.start, word), align_up(range.end, word)};
    for (uint64_t at = range.start, size; at < range.end; at += size - word) {
        size = min_u64(range.end - at, WINDOW_SIZE);
        if (!progress_advance(finder->subject->progress, size))
            break;
        scan_words(finder, window_at(&finder->window, at, size, 0), size, at);
        if (at + size == range.end)
            break;
    }
}

static void scan_unread(struct finder *finder, struct range range)
{
    RANGE_EACH_PART (part, &finder->unread, range)
        scan_pages(finder, part);
}

static void mark_as_read(struct finder *finder, range_list *ranges)
{
    range_list_sort(ranges);
    range_list_subtract(&finder->unread, ranges);
    VEC_FREE(ranges);
}

/* A file that is mapped shared and read-only is the process's input. */
static bool may_hold_pointers(const struct mapping *mapping)
{
    return !account_is_our_mapping(mapping) && (mapping->writable || mapping->deleted);
}

/* Of a private mapping, only the pages that the process has written to can have its addresses. */
static range_list find_candidates(const struct reader *reader, const struct heap_map *map)
{
    range_list candidates = {0};
    VEC_EACH (mapping, &reader->maps.mappings) {
        if (mapping->shared && !may_hold_pointers(mapping))
            continue;
        RANGE_EACH_PART (part, mapping->shared ? &reader->pages.resident : &reader->pages.anonymous,
                         mapping->range)
            range_list_add(&candidates, part);
    }
    range_list_subtract(&candidates, &map->areas);
    range_list_subtract(&candidates, &map->bookkeeping);
    return candidates;
}

static void add_globals(struct finder *finder, const struct module_images *images)
{
    range_list done = {0};
    finder->type = ROOT_GLOBAL;
    for (int is_main = 1; is_main >= 0; is_main--) {
        VEC_EACH (image, &images->list) {
            if (image->module->is_main != is_main)
                continue;
            finder->is_of_glibc = image->module->is_loader || module_is_c_library(image->module);
            scan_unread(finder, image->range);
            range_list_add(&done, image->range);
        }
    }
    finder->is_of_glibc = false;
    mark_as_read(finder, &done);
}

static long syscall_of(const struct thread_state *state)
{
    return state->has_registers ? registers_syscall(&state->registers) : -1;
}

/* A call into the C library leaves nothing of the program's in the scratch registers or below the
 * stack pointer, but what it no longer needs. */
static bool is_in_library_call(const struct thread_state *state, const struct module_images *images)
{
    long syscall = syscall_of(state);
    if (syscall < 0 || syscall == SYS_exit_group || syscall == SYS_exit)
        return syscall >= 0;
    const struct module_image *image = module_images_find(images, registers_pc(&state->registers));
    return image && module_is_c_library(image->module);
}

static bool may_be_in_allocator(const struct thread_state *state)
{
    long syscall = syscall_of(state);
    return state->has_registers &&
           (syscall < 0 || syscall == SYS_futex || syscall == SYS_brk || syscall == SYS_mmap ||
            syscall == SYS_munmap || syscall == SYS_mremap || syscall == SYS_mprotect ||
            syscall == SYS_madvise);
}

static void add_registers(struct finder *finder, const struct thread_state *state, bool has_scratch)
{
    struct register_values values = registers_values(&state->registers);
    finder->may_hold_chunks = may_be_in_allocator(state);
    scan_words(finder, values.preserved, sizeof values.preserved, 0);
    if (has_scratch)
        scan_words(finder, values.scratch, sizeof values.scratch, 0);
    finder->may_hold_chunks = false;
    uint64_t preserved[MOST_PRESERVED_VECTORS];
    size_t count = register_sets_preserved_vectors(&state->vectors, preserved);
    if (has_scratch)
        scan_words(finder, state->vectors.items, state->vectors.count, 0);
    else
        scan_words(finder, preserved, count * sizeof *preserved, 0);
}

/* The copy was made in the same stop as the registers were read. Returns where it ends. */
static uint64_t add_stack_copy(struct finder *finder, const struct thread_state *state,
                               struct range live)
{
    struct range copy = {state->stack_start, state->stack_start + state->stack.count};
    if (!range_has(copy, live.start) || copy.start % sizeof(uint64_t))
        return live.start;
    uint64_t end = min_u64(copy.end, live.end);
    scan_words(finder, state->stack.items + (live.start - copy.start), end - live.start,
               live.start);
    return end;
}

static void add_allocator_frames(struct finder *finder, const struct thread_state *state,
                                 struct range live)
{
    live.end = min_u64(live.end, state->sp + ALLOCATOR_FRAMES);
    finder->may_hold_chunks = true;
    scan_unread(finder, (struct range){add_stack_copy(finder, state, live), live.end});
    finder->may_hold_chunks = false;
}

/* A thread that runs on another stack, of a coroutine or for signals, may need all of its own. */
static void add_stack(struct finder *finder, const struct thread_block *thread,
                      const struct module_images *images)
{
    const struct thread_state *state = thread->state;
    struct range live = thread->stack;
    finder->type = ROOT_STACK;
    if (state) {
        bool has_scratch = !is_in_library_call(state, images);
        if (state->has_registers)
            add_registers(finder, state, has_scratch);
        scan_words(finder, &state->sp, sizeof state->sp, 0);
        if (range_has(live, state->sp)) {
            uint64_t bottom = state->sp - (has_scratch ? CPU_RED_ZONE : 0);
            live.start = max_u64(live.start, align_down(bottom, sizeof bottom));
            if (may_be_in_allocator(state))
                add_allocator_frames(finder, state, live);
            live.start = add_stack_copy(finder, state, live);
        }
    }
    scan_unread(finder, live);
}

/* A thread that was running has no known stack pointer, and so was matched with no state. */
static pid_t tid_of(const struct subject *subject, const struct thread_block *thread)
{
    if (thread->state)
        return thread->state->tid;
    return subject->status.pid == subject->status.namespace_pid ? thread->tid : UNKNOWN_THREAD;
}

/* glibc keeps the DTV of an ended thread for the next, so its control block still counts. */
static void add_threads(struct finder *finder, const struct module_images *images)
{
    range_list done = {0};
    VEC_EACH (thread, &finder->subject->threads) {
        finder->tid = tid_of(finder->subject, thread);
        finder->type = ROOT_TLS;
        if (thread->is_live)
            scan_unread(finder, thread->tls);
        scan_unread(finder, thread->control);
        scan_words(finder, &thread->pointer, sizeof thread->pointer, 0);
        range_list_add(&done, thread->stack);
        range_list_add(&done, thread->tls);
        range_list_add(&done, thread->control);
    }
    VEC_EACH (thread, &finder->subject->threads) {
        finder->tid = tid_of(finder->subject, thread);
        if (thread->is_live)
            add_stack(finder, thread, images);
    }
    mark_as_read(finder, &done);
}

static void add_words(struct finder *finder, enum root_type type, const word_list *words)
{
    finder->type = type;
    VEC_EACH (word, words)
        scan_words(finder, word, sizeof *word, 0);
}

void roots_read(struct graph *graph, struct subject *subject, const struct heap_map *map,
                const struct module_images *images)
{
    struct finder finder = {graph, subject, .window.reader = subject->reader,
                            .is_held = block_set_create(graph),
                            .unread = find_candidates(subject->reader, map)};
    add_globals(&finder, images);
    add_threads(&finder, images);
    finder.type = ROOT_MAPPING;
    scan_unread(&finder, (struct range){0, ADDRESS_MASK});

    word_list in_kernel = {0};
    if (subject->reader->tid)
        kernel_pointers_read(subject->reader->tid, &in_kernel);
    add_words(&finder, ROOT_KERNEL, &in_kernel);
    add_words(&finder, ROOT_ALLOCATOR, &map->own_blocks);
    add_words(&finder, ROOT_ALLOCATOR, &map->tcaches);

    VEC_FREE(&in_kernel);
    VEC_FREE(&finder.unread);
    free(finder.is_held);
    window_release(&finder.window);
}
