/* glibc links the control block (`struct pthread`) of each thread into one of a few circular lists,
 * whose heads are global variables. A control block is known by a pointer into itself. */
#include "inspect/thread_blocks.h"

#include "base/map.h"
#include "inspect/word_search.h"
#include "target/thread_control.h"

/* The fields that end with the table of thread-specific data take so much, from the links on. */
#define AFTER_SPECIFIC_DATA (CPU_PTHREAD_LIST + 848)
#define DTV_ENTRY (2 * sizeof(uint64_t))
#define MOST_STATIC_TLS (UINT64_C(256) << 20)
#define MOST_TLS_MODULES 4096
/* Each test of a false head costs a system call. */
#define MOST_FALSE_HEADS 20000

struct finder {
    struct reader *reader;
    thread_block_list *blocks;
    struct map index_by_pointer;
    size_t false_heads;
    uint64_t control_size; /* where it ends at the thread pointer; 0 until that is known */
};

static bool peek(const void *reader, uint64_t address, void *bytes, size_t size)
{
    return reader_peek((struct reader *)reader, address, bytes, size);
}

static bool is_control_block(struct reader *reader, uint64_t control)
{
    return thread_control_is_at(control, reader_word(reader, control + CPU_PTHREAD_SELF));
}

/* Whether the word at the thread pointer leads to a DTV, whose first module's TLS follows. */
static bool is_start_of_tls(struct reader *reader, uint64_t pointer)
{
    uint64_t dtv = reader_word(reader, pointer + CPU_TCB_DTV);
    return dtv && reader_word(reader, dtv - DTV_ENTRY) - 1 < MOST_TLS_MODULES &&
           reader_word(reader, dtv + DTV_ENTRY) - (pointer + CPU_TCB_SIZE) < CPU_LARGEST_PAGE;
}

/* The thread pointer of a control block, or 0. */
static uint64_t find_pointer(struct finder *finder, uint64_t control)
{
    if (!is_control_block(finder->reader, control))
        return 0;
    if (!CPU_TLS_IS_ABOVE)
        return control;
    for (uint64_t size = CPU_PTHREAD_SMALLEST; !finder->control_size && size <= CPU_PTHREAD_LARGEST;
         size += CPU_PTHREAD_ALIGNMENT) {
        if (is_start_of_tls(finder->reader, control + size))
            finder->control_size = size;
    }
    return finder->control_size ? control + finder->control_size : 0;
}

/* The control block has the start and the size of the memory that it lies near the end of, which is
 * at most `ceiling`. Their offset differs between releases. The main thread has none. */
static struct range find_stack_block(struct reader *reader, uint64_t control, uint64_t ceiling)
{
    uint64_t words[CPU_PTHREAD_SMALLEST / sizeof(uint64_t)];
    reader_peek(reader, control, words, sizeof words);
    for (size_t i = AFTER_SPECIFIC_DATA / sizeof *words; i + 1 < COUNT_OF(words); i++) {
        struct range block = {words[i], words[i] + words[i + 1]};
        if (block.start && block.start < control && words[i + 1] < control &&
            block.end >= control + CPU_PTHREAD_SMALLEST && block.end <= ceiling)
            return (struct range){align_up(block.start, sizeof *words),
                                  align_down(block.end, sizeof *words)};
    }
    return (struct range){0};
}

/* The DTV points to each module's TLS. Its length stands before its first entry. */
static uint64_t find_tls_start(struct reader *reader, uint64_t pointer, uint64_t floor)
{
    uint64_t dtv = reader_word(reader, pointer + CPU_TCB_DTV), start = pointer;
    uint64_t length = min_u64(reader_word(reader, dtv - DTV_ENTRY), MOST_TLS_MODULES);
    for (uint64_t module = 1; module <= length; module++) {
        uint64_t tls = reader_word(reader, dtv + module * DTV_ENTRY);
        if (tls >= floor && tls < start)
            start = tls;
    }
    return align_down(start, sizeof(uint64_t));
}

/* From the bottom: the stack, TLS, and the control block. */
static struct thread_block divide_with_tls_below(struct reader *reader, uint64_t pointer)
{
    const struct mapping *mapping = maps_find(&reader->maps, pointer);
    struct range block = find_stack_block(reader, pointer, pointer + 4 * reader->page_size);
    uint64_t floor = block.end ? block.start : mapping ? mapping->range.start : pointer;
    uint64_t tls =
        find_tls_start(reader, pointer, max_u64(floor, minus_u64(pointer, MOST_STATIC_TLS)));
    return (struct thread_block){
        pointer,
        .stack = {block.start, block.end ? tls : 0},
        .tls = {tls, pointer},
        .control = {pointer, block.end ? block.end : pointer + CPU_PTHREAD_LARGEST},
    };
}

/* From the bottom: the stack, the control block, and TLS. Nothing records where the main thread's
 * TLS ends, but the loader allocates the DTV right after it. */
static struct thread_block divide_with_tls_above(struct reader *reader, uint64_t control,
                                                 uint64_t pointer)
{
    uint64_t start = pointer + CPU_TCB_SIZE;
    const struct mapping *mapping = maps_find(&reader->maps, start);
    struct range tls = {start,
                        mapping ? min_u64(mapping->range.end, start + MOST_STATIC_TLS) : start};
    struct range block = find_stack_block(reader, control, tls.end);
    uint64_t dtv = reader_word(reader, pointer + CPU_TCB_DTV) - DTV_ENTRY;
    if (block.end)
        tls.end = max_u64(block.end, start);
    else if (range_has(tls, dtv))
        tls.end = align_down(dtv, sizeof dtv);
    return (struct thread_block){
        pointer,
        .stack = {block.start, block.end ? control : 0},
        .tls = tls,
        .control = {control, start},
    };
}

/* Returns false if there is no control block, or if it was added before. */
static bool add_control_block(struct finder *finder, uint64_t control, uint64_t pointer)
{
    if (!control || !pointer || map_find(&finder->index_by_pointer, pointer))
        return false;
    struct thread_block block = CPU_TLS_IS_ABOVE
                                    ? divide_with_tls_above(finder->reader, control, pointer)
                                    : divide_with_tls_below(finder->reader, pointer);
    block.tid = thread_control_tid(control, peek, finder->reader);
    block.is_live = block.tid || !block.stack.end;
    *(size_t *)map_insert(&finder->index_by_pointer, pointer) = finder->blocks->count;
    VEC_PUSH(finder->blocks, block);
    return true;
}

/* A thread that starts or ends meanwhile can break the chain, so it is followed both ways. */
static void follow_list(struct finder *finder, uint64_t head)
{
    for (uint64_t link = 0; link <= sizeof(uint64_t); link += sizeof(uint64_t)) {
        uint64_t control = reader_word(finder->reader, head + link) - CPU_PTHREAD_LIST;
        while (add_control_block(finder, control, find_pointer(finder, control)))
            control =
                reader_word(finder->reader, control + CPU_PTHREAD_LIST + link) - CPU_PTHREAD_LIST;
    }
}

static bool may_be_link(uint64_t word)
{
    return (word - CPU_PTHREAD_LIST) % CPU_PTHREAD_ALIGNMENT == 0 && !(word >> CPU_ADDRESS_BITS) &&
           word > CPU_SMALLEST_PAGE;
}

static bool try_head(void *context, uint64_t address, const uint64_t *words)
{
    struct finder *finder = context;
    if (!may_be_link(words[0]) || !may_be_link(words[1]))
        return true;
    if (reader_word(finder->reader, words[0] + sizeof(uint64_t)) == address &&
        is_control_block(finder->reader, words[0] - CPU_PTHREAD_LIST))
        follow_list(finder, address);
    else
        finder->false_heads++;
    return finder->false_heads < MOST_FALSE_HEADS;
}

static struct range find_main_stack(const struct reader *reader)
{
    VEC_EACH (mapping, &reader->maps.mappings) {
        if (strcmp(mapping->path, "[stack]") == 0)
            return mapping->range;
    }
    return (struct range){0};
}

/* The kernel's stack goes to the one thread that glibc made none for. */
static void add_main_stack(struct finder *finder)
{
    struct range stack = find_main_stack(finder->reader);
    VEC_EACH (block, finder->blocks) {
        if (!block->stack.end) {
            block->stack = stack;
            return;
        }
    }
    if (stack.end)
        VEC_PUSH(finder->blocks, {.is_live = true, .stack = stack});
}

/* Thread libraries put an inaccessible page below each stack that they make. */
static struct range find_guarded_stack(const struct reader *reader, uint64_t sp)
{
    const struct mapping *mapping = maps_find(&reader->maps, sp);
    const struct mapping *guard =
        mapping ? maps_find(&reader->maps, mapping->range.start - 1) : NULL;
    bool is_stack = guard && !guard->writable && !guard->inode && !mapping->inode &&
                    range_size(guard->range) <= 16 * reader->page_size;
    return is_stack ? mapping->range : (struct range){0};
}

static uint64_t thread_pointer_of(const struct thread_state *state)
{
    return state->has_registers ? registers_thread_pointer(&state->registers) : 0;
}

static int compare_stacks(const void *a, const void *b)
{
    return compare_u64(((const struct thread_block *)a)->stack.start,
                       ((const struct thread_block *)b)->stack.start);
}

static int compare_with_stack(const void *sp, const void *block)
{
    struct range stack = ((const struct thread_block *)block)->stack;
    return range_has(stack, *(const uint64_t *)sp)
               ? 0
               : compare_u64(*(const uint64_t *)sp, stack.start);
}

static void match_states(struct finder *finder, const thread_state_list *states)
{
    thread_block_list *blocks = finder->blocks;
    size_t known = blocks->count;
    if (known)
        qsort(blocks->items, known, sizeof *blocks->items, compare_stacks);
    for (size_t i = 0; i < known; i++) {
        if (blocks->items[i].pointer)
            *(size_t *)map_find(&finder->index_by_pointer, blocks->items[i].pointer) = i;
    }
    VEC_EACH (state, states) {
        uint64_t pointer = thread_pointer_of(state);
        const size_t *index = pointer ? map_find(&finder->index_by_pointer, pointer) : NULL;
        struct thread_block *block =
            index   ? &blocks->items[*index]
            : known ? bsearch(&state->sp, blocks->items, known, sizeof *block, compare_with_stack)
                    : NULL;
        if (!block || block->state)
            block = VEC_PUSH(blocks, {.stack = find_guarded_stack(finder->reader, state->sp)});
        block->is_live = true;
        block->state = state;
    }
}

void thread_blocks_find(struct reader *reader, const range_list *module_data,
                        const thread_state_list *states, thread_block_list *blocks)
{
    static const thread_state_list NONE;
    struct finder finder = {reader, blocks, .index_by_pointer = MAP_OF(size_t)};
    states = states ? states : &NONE;
    blocks->count = 0;
    word_search(reader, module_data, try_head, &finder);
    VEC_EACH (state, states) { /* before 2.34, only libpthread keeps the lists */
        uint64_t pointer = thread_pointer_of(state);
        add_control_block(&finder, thread_control_find(pointer, peek, reader).address, pointer);
    }
    add_main_stack(&finder);
    match_states(&finder, states);
    map_clear(&finder.index_by_pointer);
}
