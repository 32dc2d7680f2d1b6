/* glibc links the control block (`struct pthread`) of each thread into one of a few circular lists,
 * whose heads are global variables. A control block is known by its pointer to itself. */
#include "inspect/thread_blocks.h"

#include "base/map.h"
#include "inspect/word_search.h"

#define CONTROL_ALIGNMENT 64
/* No release has a larger control block, nor a smaller one than that. */
#define LARGEST_CONTROL_BLOCK 2432
#define SMALLEST_CONTROL_BLOCK 2048
#define MOST_STATIC_TLS (UINT64_C(256) << 20)
#define MOST_TLS_MODULES 4096
/* Each test of a false head costs a system call. */
#define MOST_FALSE_HEADS 20000

struct finder {
    struct reader *reader;
    thread_block_list *blocks;
    struct map index_by_pointer;
    size_t false_heads;
};

static bool is_control_block(struct reader *reader, uint64_t pointer)
{
    return pointer && pointer % CONTROL_ALIGNMENT == 0 &&
           reader_word(reader, pointer + CPU_PTHREAD_SELF) == pointer;
}

/* The control block has the start and the size of the memory that it lies at the end of. Their
 * offset differs between releases. The main thread has none. */
static struct range find_stack_block(struct reader *reader, uint64_t pointer)
{
    uint64_t words[SMALLEST_CONTROL_BLOCK / sizeof(uint64_t)];
    reader_peek(reader, pointer, words, sizeof words);
    for (size_t i = CPU_PTHREAD_TID / sizeof *words; i + 1 < COUNT_OF(words); i++) {
        struct range block = {words[i], words[i] + words[i + 1]};
        if (block.start && block.start < pointer && words[i + 1] < pointer &&
            block.end >= pointer + SMALLEST_CONTROL_BLOCK &&
            block.end <= pointer + 4 * CPU_PAGE_SIZE)
            return block;
    }
    return (struct range){0};
}

/* The DTV points to each module's TLS. Its length stands before its first entry. */
static uint64_t find_tls_start(struct reader *reader, uint64_t pointer, uint64_t floor)
{
    const uint64_t entry_size = 2 * sizeof(uint64_t);
    uint64_t dtv = reader_word(reader, pointer + CPU_PTHREAD_DTV), start = pointer;
    uint64_t length = min_u64(reader_word(reader, dtv - entry_size), MOST_TLS_MODULES);
    for (uint64_t module = 1; module <= length; module++) {
        uint64_t tls = reader_word(reader, dtv + module * entry_size);
        if (tls >= floor && tls < start)
            start = tls;
    }
    return align_down(start, sizeof(uint64_t));
}

static void add_control_block(struct finder *finder, uint64_t pointer)
{
    struct reader *reader = finder->reader;
    const struct mapping *mapping = maps_find(&reader->maps, pointer);
    struct range block = find_stack_block(reader, pointer);
    uint64_t floor = block.end ? block.start : mapping ? mapping->range.start : pointer;
    uint64_t tls =
        find_tls_start(reader, pointer, max_u64(floor, minus_u64(pointer, MOST_STATIC_TLS)));
    int32_t tid;
    reader_peek(reader, pointer + CPU_PTHREAD_TID, &tid, sizeof tid);
    *(size_t *)map_insert(&finder->index_by_pointer, pointer) = finder->blocks->count;
    VEC_PUSH(
        finder->blocks,
        {pointer, tid > 0 ? tid : 0, .is_live = tid > 0 || !block.end,
         .stack = {block.end ? align_up(block.start, sizeof(uint64_t)) : 0, block.end ? tls : 0},
         .tls = {tls, pointer},
         .control = {pointer, block.end ? align_down(block.end, sizeof(uint64_t))
                                        : pointer + LARGEST_CONTROL_BLOCK}});
}

/* A thread that starts or ends meanwhile can break the chain, so it is followed both ways. */
static void follow_list(struct finder *finder, uint64_t head)
{
    for (uint64_t link = 0; link <= sizeof(uint64_t); link += sizeof(uint64_t)) {
        uint64_t pointer = reader_word(finder->reader, head + link) - CPU_PTHREAD_LIST;
        while (is_control_block(finder->reader, pointer) &&
               !map_find(&finder->index_by_pointer, pointer)) {
            add_control_block(finder, pointer);
            pointer =
                reader_word(finder->reader, pointer + CPU_PTHREAD_LIST + link) - CPU_PTHREAD_LIST;
        }
    }
}

static bool may_be_link(uint64_t word)
{
    return (word - CPU_PTHREAD_LIST) % CONTROL_ALIGNMENT == 0 && word % CPU_PAGE_SIZE &&
           !(word >> CPU_ADDRESS_BITS) && word > CPU_PAGE_SIZE;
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
                    range_size(guard->range) <= 16 * CPU_PAGE_SIZE;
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
        if (is_control_block(reader, pointer) && !map_find(&finder.index_by_pointer, pointer))
            add_control_block(&finder, pointer);
    }
    add_main_stack(&finder);
    match_states(&finder, states);
    map_clear(&finder.index_by_pointer);
}
