/* A pointer is suspect for its value if that looks like a link of a free chunk, a string's end or a
 * number. What speaks for it is an unsuspected pointer of the same shape: the same place in a block
 * of the same size, and the same offset in its target.
 *
 * A pointer is suspect for its place if that is padding. Such a leftover is an old, true pointer,
 * so only its target can tell: a node of a container has a rival, another pointer to it. The same
 * is asked of a link that is not where a free chunk has them: chunks merge, and leave links
 * anywhere. */
#include "inspect/graph/suspects.h"

#include "base/hash.h"
#include "inspect/glibc/chunk.h"
#include "inspect/graph/low_pointers.h"

#define SHAPE_BITS 22
#define NO_SHAPE (UINT32_C(1) << SHAPE_BITS)
/* A free chunk has its links in its first four words. */
#define LINK_BYTES 32
#define SMALLEST_PACKED_ARRAY 64
/* Any string fills the smallest block, and so does the name in a struct of a name and a pointer.
 * Such a pointer is suspect only where there are so many strings for each. */
#define SMALLEST_BLOCK (SMALLEST_CHUNK - CHUNK_OVERHEAD)
#define STRINGS_PER_LEFTOVER 2

struct suspect {
    uint32_t edge;
    uint32_t shape : SHAPE_BITS + 1;
    bool needs_rival : 1, is_in_smallest_string : 1;
};

struct suspects {
    struct graph *graph;
    uint64_t shapes[NO_SHAPE / 64 + 1]; /* a set, of the unsuspected pointers */
    VEC(struct suspect) list;
    size_t in_smallest_strings;
};

struct suspects *suspects_create(struct graph *graph)
{
    struct suspects *suspects = xzalloc(1, sizeof *suspects);
    suspects->graph = graph;
    return suspects;
}

enum text_place suspects_text_place(const uint64_t *head, uint64_t size, uint64_t offset,
                                    uint64_t value)
{
    if (offset % sizeof value || offset >= KIND_HEAD_BYTES)
        return NO_TEXT;
    size_t length = kinds_text_length(head, offset + sizeof value);
    /* A string that reached the address's top byte would have left nothing of it. */
    if (!length || length >= offset + 5 || ((const uint8_t *)head)[length])
        return NO_TEXT;
    if (length >= offset)
        return offset || value >> 40 || value % sizeof value ? OVER_TEXT : NO_TEXT;
    /* The word with the string's end may be a small number or a low address. */
    if (length < 2)
        return NO_TEXT;
    return size <= SMALLEST_BLOCK || length + 1 + CHUNK_ALIGNMENT > size ? IN_PADDING : AFTER_TEXT;
}

/* Past its head, a block is taken for an array, where only the alignment of a place matters. In a
 * packed array not even that does. */
static uint32_t shape_of(uint64_t source_size, uint64_t place, uint64_t target_offset,
                         bool follows_text)
{
    bool is_aligned = place % sizeof(uint64_t) == 0;
    if (is_aligned ? place >= KIND_HEAD_BYTES : source_size >= SMALLEST_PACKED_ARRAY)
        place = KIND_HEAD_BYTES + is_aligned;
    return (
        uint32_t)(hash_mix((source_size << 1 | follows_text) << 40 ^ place << 28 ^ target_offset) >>
                  (64 - SHAPE_BITS));
}

/* A link of a tcache or a fastbin is XORed with its own page number, which leaves a low address
 * within the heap, and mostly an odd one. */
static bool is_protected_link(const struct graph *graph, const struct edge *edge)
{
    uint64_t at = block_address(&graph->blocks, edge->source) + edge->offset;
    return graph->has_glibc_blocks && edge->value <= UINT32_MAX && edge->value % sizeof at &&
           (at | link_reveal(at, edge->value)) % CHUNK_ALIGNMENT == 0;
}

/* An intrusive list may well have its link in the last word, and then points from one to another.
 */
static bool has_suspect_value(const struct graph *graph, const struct edge *edge,
                              uint64_t source_size)
{
    uint64_t source = block_address(&graph->blocks, edge->source);
    if (edge->value == block_address(&graph->blocks, edge->target))
        return false;
    if (edge->text_place == OVER_TEXT)
        return true;
    bool is_last_word = edge->offset + sizeof(uint64_t) == source_size;
    return edge->offset < LINK_BYTES && (!is_last_word || edge->value == source - CHUNK_HEADER) &&
           graph_is_next_chunk(graph, edge->target, edge->value);
}

static bool is_past_request(const struct graph *graph, const struct edge *edge,
                            uint64_t source_size)
{
    return graph->padding &&
           edge->offset + sizeof(uint64_t) + graph->padding[edge->source] > source_size;
}

static void add_suspect(struct suspects *suspects, struct suspect suspect)
{
    suspects->in_smallest_strings += suspect.is_in_smallest_string;
    if (graph_take_memory(suspects->graph, sizeof suspect))
        VEC_PUSH(&suspects->list, suspect);
}

void suspects_add_edge(struct suspects *suspects, const struct edge *edge)
{
    struct graph *graph = suspects->graph;
    uint64_t target = block_address(&graph->blocks, edge->target);
    enum likeness likeness =
        low_pointer_likeness((struct found_pointer){edge->value, edge->offset}, target);
    if (likeness == LIKE_A_NUMBER)
        return;
    uint64_t size = block_size(&graph->blocks, edge->source);
    bool follows_text = edge->text_place != NO_TEXT && edge->offset;
    uint32_t shape = shape_of(size, edge->offset, edge->value - target, follows_text);
    uint32_t index = (uint32_t)graph->edges.count;
    if (has_suspect_value(graph, edge, size))
        add_suspect(suspects, (struct suspect){index, shape, false, false});
    else if (likeness == LIKE_EITHER || is_protected_link(graph, edge) ||
             graph_is_next_chunk(graph, edge->target, edge->value) ||
             (edge->text_place == OVER_TEXT && edge->offset))
        add_suspect(suspects, (struct suspect){index, shape, true, false});
    else if (is_past_request(graph, edge, size))
        add_suspect(suspects, (struct suspect){index, NO_SHAPE, true, false});
    else if (edge->text_place == IN_PADDING)
        add_suspect(suspects, (struct suspect){index, shape, true, size <= SMALLEST_BLOCK});
    else
        suspects->shapes[shape / 64] |= UINT64_C(1) << shape % 64;
    VEC_PUSH(&graph->edges, edge->target);
}

/* No leftover is pointed back to. */
static void restore_unrivalled(const struct suspects *suspects)
{
    struct graph *graph = suspects->graph;
    uint8_t *has_rival = xzalloc(graph_size(graph) / 8 + 1, 1);
    VEC_EACH (edge, &graph->edges) {
        if (!(*edge & WEAK_EDGE))
            has_rival[*edge / 8] |= (uint8_t)(1U << *edge % 8);
    }
    block_id source = 0;
    VEC_EACH (suspect, &suspects->list) {
        block_id target = graph->edges.items[suspect->edge] & ~WEAK_EDGE;
        while (graph->first_edge[source + 1] <= suspect->edge)
            source++;
        if (suspect->needs_rival &&
            (!(has_rival[target / 8] >> target % 8 & 1) || graph_points_to(graph, target, source)))
            graph->edges.items[suspect->edge] = target;
    }
    free(has_rival);
}

void suspects_finish(struct suspects *suspects, const struct census *census)
{
    struct graph *graph = suspects->graph;
    uint64_t strings =
        census->by_kind.count > TEXT_KIND ? census->by_kind.items[TEXT_KIND].blocks : 0;
    bool has_many_strings = strings >= STRINGS_PER_LEFTOVER * suspects->in_smallest_strings;
    bool needs_rivals = false;
    VEC_EACH (suspect, &suspects->list) {
        if (suspects->shapes[suspect->shape / 64] >> suspect->shape % 64 & 1 ||
            (suspect->is_in_smallest_string && !has_many_strings))
            continue;
        graph->edges.items[suspect->edge] |= WEAK_EDGE;
        needs_rivals |= suspect->needs_rival;
    }
    if (needs_rivals)
        restore_unrivalled(suspects);
    graph->spare_memory += suspects->list.count * sizeof(struct suspect);
    VEC_FREE(&suspects->list);
    free(suspects);
}
