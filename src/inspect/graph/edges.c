#include "inspect/graph/edges.h"

#include "base/hash.h"
#include "inspect/graph/pointer_scan.h"
#include "inspect/graph/stdio_buffers.h"
#include "inspect/graph/suspects.h"
#include "inspect/graph/vectors.h"

#define BATCH_SIZE 512
/* Blocks that are further apart are not read together. */
#define LARGEST_GAP_TO_READ (UINT64_C(16) << 10)

struct pending {
    struct edge edge;
    const block_id *step;
};

struct scanner {
    struct graph *graph;
    struct subject *subject;
    struct window window;
    uint64_t read_to; /* the end of the blocks that lie close to the current one */
    block_id block;
    uint64_t address;
    const uint64_t *words; /* of the block, while its start is in the window */
    bool may_start_text;
    uint64_t size;
    block_id next_source; /* the first block whose first edge is not set */
    size_t batch_size;
    struct pending batch[BATCH_SIZE];
    struct suspects *suspects;
    struct vector_search vectors;
    struct string_members strings;
};

static void start_sources_to(struct scanner *scanner, block_id source)
{
    while (scanner->next_source <= source)
        scanner->graph->first_edge[scanner->next_source++] = (uint32_t)scanner->graph->edges.count;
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
    for (struct pending *pointer = scanner->batch; pointer < end; pointer++) {
        if (end - pointer > (ptrdiff_t)PREFETCH_DISTANCE) {
            const block_id *step = pointer[PREFETCH_DISTANCE].step;
            __builtin_prefetch(graph->blocks.packed.items + step[0] - (step[0] > 0));
            __builtin_prefetch(graph->blocks.packed.items + step[1]);
        }
        struct edge *edge = &pointer->edge;
        edge->target = block_list_finish(&graph->blocks, pointer->step, edge->value);
        uint64_t at = block_address(&graph->blocks, edge->source) + edge->offset;
        vectors_search(&scanner->vectors, graph, (struct found_pointer){edge->value, at},
                       edge->target);
        start_sources_to(scanner, edge->source);
        if (edge->target != NO_BLOCK && edge->target != edge->source)
            suspects_add_edge(scanner->suspects, edge);
    }
    graph_take_memory(graph, (graph->edges.count - before) * GRAPH_BYTES_PER_EDGE);
}

static ALWAYS_INLINE void take_pointer(void *context, struct found_pointer pointer)
{
    struct scanner *scanner = context;
    const block_id *step = block_list_step(&scanner->graph->blocks, pointer.value);
    if (!step)
        return;
    __builtin_prefetch(step);
    uint64_t offset = pointer.at - scanner->address;
    if (offset < PATTERN_WORDS * sizeof offset && offset % sizeof offset == 0)
        scanner->graph->patterns[scanner->block] |= (uint8_t)(1U << offset / sizeof offset);
    enum text_place place =
        scanner->words && scanner->may_start_text
            ? suspects_text_place(scanner->words, scanner->size, offset, pointer.value)
            : NO_TEXT;
    /* Some addresses look like short strings. The pointers after one do not follow a text. */
    if (!offset && pointer.value % sizeof offset == 0)
        scanner->may_start_text = false;
    uint16_t in_string =
        scanner->size <= WINDOW_SIZE && offset % sizeof offset == 0
            ? string_members_add(&scanner->strings, &scanner->graph->filter, scanner->words,
                                 scanner->size / sizeof offset, offset / sizeof offset)
            : NO_STRING_PLACE;
    scanner->batch[scanner->batch_size++] =
        (struct pending){{pointer.value, offset, scanner->block, NO_BLOCK, place, in_string}, step};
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
    scanner->words = NULL;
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
    const uint64_t *words =
        window_at(&scanner->window, scanner->address, first_size, scanner->read_to);
    graph->kinds[scanner->block] = kinds_classify(kinds, &graph->filter, words, size);
    if (graph->lacks_memory)
        return;
    if (size == first_size && kinds_is_object(kinds, graph->kinds[scanner->block]) &&
        !kinds_module_at(kinds, words[size / sizeof *words - 1]))
        graph->patterns[scanner->block] = ENDS_WITH_MEMBER;
    if (size >= STREAM_BYTES)
        stdio_buffers_try_stream(graph, words);
    scanner->words = words;
    scanner->may_start_text = kinds_may_start_text(kinds, &graph->filter, words[0]);
    scanner->size = size;
    uint64_t hash = size + scan_words(scanner, words, scanner->address, first_size);
    if (size > first_size)
        hash += scan_large(scanner, (struct range){scanner->address + first_size - sizeof hash,
                                                   scanner->address + size});
    graph->hashes[scanner->block] = (uint16_t)(hash_mix(hash) >> 48);
}

/* A tcache leads to free chunks. In a busy heap, some of them were in use when it was walked. */
static void weaken_tcaches(struct graph *graph, const struct heap_map *map)
{
    VEC_EACH (tcache, &map->tcaches) {
        block_id block = block_list_find(&graph->blocks, *tcache);
        if (block != NO_BLOCK)
            graph_weaken_block(graph, block);
    }
}

void edges_read(struct graph *graph, struct subject *subject, const struct heap_map *map,
                struct kinds *kinds, struct census *census)
{
    block_id count = graph_size(graph);
    graph->kinds = graph_new_array(graph, sizeof *graph->kinds);
    graph->patterns = graph_new_array(graph, sizeof *graph->patterns);
    graph->hashes = graph_new_array(graph, sizeof *graph->hashes);
    graph->first_edge = graph_new_array(graph, sizeof *graph->first_edge);
    struct scanner *scanner = xzalloc(1, sizeof *scanner);
    scanner->graph = graph;
    scanner->subject = subject;
    scanner->suspects = suspects_create(graph, &scanner->strings);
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
    stdio_buffers_weaken(graph, subject->reader, &subject->module_data);
    weaken_tcaches(graph, map);
    suspects_finish(scanner->suspects, subject->reader, census);
    window_release(&scanner->window);
    free(scanner);
}
