/* Three sorts of pointer are suspect: one that looks like a link of a free chunk; one in the word
 * where a string ends, which is what is left of an older pointer that the string was written over;
 * and one that looks like a number. Real pointers can look like any of them, but a real one is
 * seldom alone. So a suspect stays strong if an unsuspected pointer has its shape: the same place
 * in a block of the same size, and the same offset in its target. */
#include "inspect/graph/edges.h"

#include "base/hash.h"
#include "inspect/glibc/chunk.h"
#include "inspect/graph/low_pointers.h"

#define BATCH_SIZE 512
#define SHAPE_BITS 22
/* A free chunk has its links in its first four words. */
#define LINK_BYTES 32
#define SMALLEST_PACKED_ARRAY 64
/* Blocks that are further apart are not read together. */
#define LARGEST_GAP_TO_READ (UINT64_C(16) << 10)

struct pending {
    uint64_t value, offset; /* the offset is in the source */
    const block_id *step;
    block_id source;
    bool ends_text;
};

struct suspect {
    uint32_t edge, shape;
};

struct scanner {
    struct graph *graph;
    struct subject *subject;
    struct window window;
    uint64_t read_to; /* the end of the blocks that lie close to the current one */
    block_id block;
    uint64_t address;
    const uint64_t *head; /* of the block, while that is in the window */
    uint64_t head_size;
    block_id next_source; /* the first block whose first edge is not set */
    size_t batch_size;
    struct pending batch[BATCH_SIZE];
    uint64_t shapes[(1 << SHAPE_BITS) / 64]; /* a set, of the unsuspected pointers */
    VEC(struct suspect) suspects;
};

/* Past its head, a block is taken for an array, where only the alignment of a place matters. In a
 * packed array not even that does. */
static uint32_t shape_of(uint64_t source_size, uint64_t place, uint64_t target_offset)
{
    bool is_aligned = place % sizeof(uint64_t) == 0;
    if (is_aligned ? place >= KIND_HEAD_BYTES : source_size >= SMALLEST_PACKED_ARRAY)
        place = KIND_HEAD_BYTES + is_aligned;
    return (uint32_t)(hash_mix(source_size << 40 ^ place << 28 ^ target_offset) >>
                      (64 - SHAPE_BITS));
}

static void start_sources_to(struct scanner *scanner, block_id source)
{
    while (scanner->next_source <= source)
        scanner->graph->first_edge[scanner->next_source++] = (uint32_t)scanner->graph->edges.count;
}

/* A link of a tcache or a fastbin is XORed with its own page number, which leaves a low address
 * within the heap. */
static bool is_protected_link(const struct graph *graph, uint64_t value, uint64_t at)
{
    return graph->has_glibc_blocks && value <= UINT32_MAX &&
           (at | link_reveal(at, value)) % CHUNK_ALIGNMENT == 0;
}

/* An intrusive list may well have its link in the last word, and then points from one to another.
 */
static bool is_suspect(const struct graph *graph, const struct pending *pointer, block_id target,
                       uint64_t source_size)
{
    uint64_t source = block_address(&graph->blocks, pointer->source);
    if (pointer->value == block_address(&graph->blocks, target))
        return pointer->ends_text && pointer->offset;
    if (pointer->ends_text || is_protected_link(graph, pointer->value, source + pointer->offset))
        return true;
    bool is_last_word = pointer->offset + sizeof(uint64_t) == source_size;
    return pointer->offset < LINK_BYTES &&
           (!is_last_word || pointer->value == source - CHUNK_HEADER) &&
           graph_is_next_chunk(graph, target, pointer->value);
}

static void add_edge(struct scanner *scanner, const struct pending *pointer, block_id target)
{
    struct graph *graph = scanner->graph;
    uint64_t address = block_address(&graph->blocks, target);
    enum likeness likeness =
        low_pointer_likeness((struct found_pointer){pointer->value, pointer->offset}, address);
    if (likeness == LIKE_A_NUMBER)
        return;
    start_sources_to(scanner, pointer->source);
    uint64_t size = block_size(&graph->blocks, pointer->source);
    uint32_t shape = shape_of(size, pointer->offset, pointer->value - address);
    if (likeness == LIKE_A_POINTER && !is_suspect(graph, pointer, target, size))
        scanner->shapes[shape / 64] |= UINT64_C(1) << shape % 64;
    else if (graph_take_memory(graph, sizeof(struct suspect)))
        VEC_PUSH(&scanner->suspects, {(uint32_t)graph->edges.count, shape});
    VEC_PUSH(&graph->edges, target);
}

static void flush(struct scanner *scanner)
{
    struct graph *graph = scanner->graph;
    const struct pending *end = scanner->batch + scanner->batch_size;
    size_t before = graph->edges.count;
    scanner->batch_size = 0;
    graph->lacks_memory |= before > UINT32_MAX - BATCH_SIZE;
    if (graph->lacks_memory)
        return;
    for (const struct pending *pointer = scanner->batch; pointer < end; pointer++)
        __builtin_prefetch(graph->blocks.packed.items + *pointer->step);
    for (const struct pending *pointer = scanner->batch; pointer < end; pointer++) {
        block_id target = block_list_finish(&graph->blocks, pointer->step, pointer->value);
        if (target != NO_BLOCK && target != pointer->source)
            add_edge(scanner, pointer, target);
    }
    graph_take_memory(graph, (graph->edges.count - before) * GRAPH_BYTES_PER_EDGE);
}

/* The string must end below the pointer's top byte, or the pointer would be text too. */
static bool ends_text(const struct scanner *scanner, uint64_t offset, uint64_t value)
{
    if (!scanner->head || offset % sizeof value || offset >= scanner->head_size)
        return false;
    size_t length = kinds_text_length(scanner->head, offset + sizeof value);
    return length && length >= offset && length < offset + 5 &&
           ((const uint8_t *)scanner->head)[length] == 0 &&
           (offset || value >> 40 || value % sizeof value);
}

static inline void take_pointer(void *context, struct found_pointer pointer)
{
    struct scanner *scanner = context;
    const block_id *step = block_list_step(&scanner->graph->blocks, pointer.value);
    if (!step)
        return;
    __builtin_prefetch(step);
    uint64_t offset = pointer.at - scanner->address;
    if (offset < PATTERN_WORDS * sizeof offset && offset % sizeof offset == 0)
        scanner->graph->patterns[scanner->block] |= (uint8_t)(1U << offset / sizeof offset);
    scanner->batch[scanner->batch_size++] = (struct pending){
        pointer.value, offset, step, scanner->block, ends_text(scanner, offset, pointer.value)};
    if (scanner->batch_size == BATCH_SIZE)
        flush(scanner);
}

static void find_close_blocks(struct scanner *scanner)
{
    const struct block_list *blocks = &scanner->graph->blocks;
    block_id block = scanner->block;
    uint64_t end = scanner->address + block_size(blocks, block);
    while (block + 1 < blocks->packed.count && end < scanner->address + WINDOW_SIZE &&
           block_address(blocks, block + 1) < end + LARGEST_GAP_TO_READ) {
        block++;
        end = block_address(blocks, block) + block_size(blocks, block);
    }
    scanner->read_to = end;
}

static uint64_t scan_words(struct scanner *scanner, const uint64_t *words, uint64_t address,
                           size_t size)
{
    return pointer_scan(&scanner->graph->filter, words, size / sizeof *words, address, take_pointer,
                        scanner);
}

/* Only the resident parts of a large block are read. */
static uint64_t scan_large(struct scanner *scanner, struct range rest)
{
    uint64_t hash = 0;
    scanner->head = NULL;
    RANGE_EACH_PART (part, &scanner->subject->reader->pages.resident, rest) {
        for (uint64_t at = part.start, size; at + sizeof at < part.end; at += size - sizeof at) {
            size = min_u64(part.end - at, WINDOW_SIZE);
            hash = hash_mix(hash) +
                   scan_words(scanner, window_at(&scanner->window, at, size, 0), at, size);
            if (!progress_advance(scanner->subject->progress, size))
                return hash;
        }
    }
    return hash;
}

static void scan_block(struct scanner *scanner, struct kinds *kinds, uint64_t size)
{
    struct graph *graph = scanner->graph;
    size_t first_size = min_u64(size, WINDOW_SIZE);
    if (scanner->address + first_size > scanner->window.held.end) {
        find_close_blocks(scanner);
        progress_advance(scanner->subject->progress,
                         min_u64(scanner->read_to - scanner->address, WINDOW_SIZE));
    }
    scanner->head = window_at(&scanner->window, scanner->address, first_size, scanner->read_to);
    scanner->head_size = min_u64(size, KIND_HEAD_BYTES);
    graph->kinds[scanner->block] = kinds_classify(kinds, &graph->filter, scanner->head, size);
    if (graph->lacks_memory)
        return;
    uint64_t hash = size + scan_words(scanner, scanner->head, scanner->address, first_size);
    if (size > first_size)
        hash += scan_large(scanner, (struct range){scanner->address + first_size - sizeof hash,
                                                   scanner->address + size});
    graph->hashes[scanner->block] = (uint16_t)(hash_mix(hash) >> 48);
}

static void weaken_suspects(const struct scanner *scanner)
{
    VEC_EACH (suspect, &scanner->suspects) {
        if (!(scanner->shapes[suspect->shape / 64] >> suspect->shape % 64 & 1))
            scanner->graph->edges.items[suspect->edge] |= WEAK_EDGE;
    }
}

void edges_read(struct graph *graph, struct subject *subject, struct kinds *kinds,
                struct census *census)
{
    block_id count = graph_size(graph);
    graph->kinds = xzalloc(count + 1, sizeof *graph->kinds);
    graph->patterns = xzalloc(count + 1, sizeof *graph->patterns);
    graph->hashes = xzalloc(count + 1, sizeof *graph->hashes);
    graph->first_edge = xzalloc(count + 1, sizeof *graph->first_edge);
    struct scanner *scanner = xzalloc(1, sizeof *scanner);
    scanner->graph = graph;
    scanner->subject = subject;
    scanner->window.reader = subject->reader;
    for (block_id block = 0; block < count; block++) {
        uint64_t size = block_size(&graph->blocks, block);
        scanner->block = block;
        scanner->address = block_address(&graph->blocks, block);
        if (progress_has_stopped(subject->progress) || subject->reader->is_gone)
            graph->kinds[block] = kinds_by_size(kinds, size);
        else
            scan_block(scanner, kinds, size);
        census_add(census, graph->kinds[block], size);
    }
    flush(scanner);
    start_sources_to(scanner, count);
    weaken_suspects(scanner);
    graph->spare_memory += scanner->suspects.count * sizeof(struct suspect);
    VEC_FREE(&scanner->suspects);
    window_release(&scanner->window);
    free(scanner);
}
