/* A pointer is suspect if it looks like a link of a free chunk, a string's end or a number, or if
 * it lies in padding or spare capacity. Any of these speaks for it:
 *
 * - An unsuspected pointer has its shape: the same place in a block of the same size, and the same
 *   offset in its target.
 * - It has no rival, another pointer to its target. A leftover does harm where it leads into a
 *   container, and there every node has one. That does not help a pointer to the last member of
 *   a C++ object, which programs hold by a base class, or one that a long text has cut.
 * - Its target points back.
 * - It points to its target's last word, and so do pointers to most blocks of that kind. */
#include "inspect/graph/suspects.h"

#include "base/hash.h"
#include "inspect/glibc/chunk.h"
#include "inspect/graph/low_pointers.h"
#include "inspect/graph/vectors.h"

#define SHAPE_BITS 22
#define NO_SHAPE (UINT32_C(1) << SHAPE_BITS)
#define SMALLEST_PACKED_ARRAY 64
/* Any string fills the smallest block, and so does the name in a struct of a name and a pointer.
 * Such a pointer is suspect only where there are so many strings for each. */
#define SMALLEST_BLOCK (SMALLEST_CHUNK - CHUNK_OVERHEAD)
#define STRINGS_PER_LEFTOVER 2
/* In a kind of fewer blocks, a majority may be chance. */
#define FEWEST_HELD_BY_LAST_WORD 4

struct suspect {
    uint32_t edge;
    uint32_t shape : SHAPE_BITS + 1;
    bool is_to_last_word : 1, is_in_smallest_string : 1;
    bool is_cut_by_text : 1;
    bool is_in_string_member : 1; /* `shape` is then the place of that string */
};

struct suspects {
    struct graph *graph;
    const struct string_members *strings;
    uint64_t shapes[NO_SHAPE / 64 + 1]; /* a set, of the unsuspected pointers */
    VEC(struct suspect) list;
    size_t in_smallest_strings;
};

struct suspects *suspects_create(struct graph *graph, const struct string_members *strings)
{
    struct suspects *suspects = xzalloc(1, sizeof *suspects);
    suspects->graph = graph;
    suspects->strings = strings;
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
    /* glibc hands out a free chunk whole if the rest would be too small for another. Its last word
     * then still has its size. */
    bool was_not_split =
        size <= KIND_HEAD_BYTES && head[size / sizeof *head - 1] == size + CHUNK_OVERHEAD;
    uint64_t slack = was_not_split ? SMALLEST_CHUNK : CHUNK_ALIGNMENT;
    uint64_t request = max_u64(length + 1, SMALLEST_BLOCK - CHUNK_ALIGNMENT + 1);
    return request + slack > size ? IN_PADDING : AFTER_TEXT;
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

static bool has_suspect_value(const struct graph *graph, const struct edge *edge)
{
    bool is_to_start = edge->value == block_address(&graph->blocks, edge->target);
    return (edge->text_place == OVER_TEXT && (edge->offset || !is_to_start)) ||
           is_protected_link(graph, edge);
}

/* Whole words of text run on into the pointer, which then leads to a random address. */
static bool is_cut_by_text(const struct edge *edge)
{
    return edge->text_place == OVER_TEXT && edge->offset && edge->value % sizeof edge->value;
}

static bool is_past_request(const struct graph *graph, const struct edge *edge,
                            uint64_t source_size)
{
    return edge->offset + sizeof(uint64_t) + graph_padding(graph, edge->source) > source_size;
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
    bool is_to_last_word = graph_is_next_chunk(graph, edge->target, edge->value);
    bool is_leftover = is_to_last_word && graph_padding(graph, edge->target) >= CHUNK_OVERHEAD;
    VEC_PUSH(&graph->edges, edge->target | (is_leftover ? WEAK_EDGE : 0));
    if (is_leftover)
        return;
    if (is_past_request(graph, edge, size))
        add_suspect(suspects, (struct suspect){index, .shape = NO_SHAPE});
    else if (edge->string_place != NO_STRING_PLACE)
        add_suspect(suspects,
                    (struct suspect){index, edge->string_place, .is_in_string_member = true});
    else if (is_to_last_word || likeness == LIKE_EITHER || has_suspect_value(graph, edge))
        add_suspect(suspects, (struct suspect){index, shape, .is_to_last_word = is_to_last_word,
                                               .is_cut_by_text = is_cut_by_text(edge)});
    else if (edge->text_place == IN_PADDING)
        add_suspect(suspects, (struct suspect){index, shape,
                                               .is_in_smallest_string = size <= SMALLEST_BLOCK});
    else
        suspects->shapes[shape / 64] |= UINT64_C(1) << shape % 64;
}

static void add_stray(void *suspects, uint32_t edge)
{
    add_suspect(suspects, (struct suspect){edge, .shape = NO_SHAPE});
}

static block_id target_of(const struct graph *graph, const struct suspect *suspect)
{
    return graph->edges.items[suspect->edge] & ~WEAK_EDGE;
}

/* By kind, the blocks whose last word is pointed to. The caller frees it. */
static uint64_t *count_last_words(const struct suspects *suspects, size_t kinds)
{
    const struct graph *graph = suspects->graph;
    uint64_t *counts = xzalloc(kinds + 1, sizeof *counts);
    uint8_t *counted = block_set_create(graph);
    VEC_EACH (suspect, &suspects->list) {
        block_id target = target_of(graph, suspect);
        if (suspect->is_to_last_word && !block_set_has(counted, target)) {
            block_set_add(counted, target);
            counts[graph->kinds[target]]++;
        }
    }
    free(counted);
    return counts;
}

static bool has_usual_shape(const struct suspects *suspects, const struct suspect *suspect)
{
    return suspect->is_in_string_member
               ? !string_members_has(suspects->strings, (uint16_t)suspect->shape)
               : suspects->shapes[suspect->shape / 64] >> suspect->shape % 64 & 1;
}

/* Leaves only the edges that it has weakened in the list. */
static void weaken_unsupported(struct suspects *suspects, const struct census *census)
{
    struct graph *graph = suspects->graph;
    uint64_t strings =
        census->by_kind.count > TEXT_KIND ? census->by_kind.items[TEXT_KIND].blocks : 0;
    bool has_many_strings = strings >= STRINGS_PER_LEFTOVER * suspects->in_smallest_strings;
    uint64_t *to_last_word = count_last_words(suspects, census->by_kind.count);
    size_t kept = 0;
    VEC_EACH (suspect, &suspects->list) {
        kind_id kind = graph->kinds[target_of(graph, suspect)];
        if (graph->edges.items[suspect->edge] & WEAK_EDGE || has_usual_shape(suspects, suspect) ||
            (suspect->is_in_smallest_string && !has_many_strings) ||
            (suspect->is_to_last_word && to_last_word[kind] >= FEWEST_HELD_BY_LAST_WORD &&
             2 * to_last_word[kind] >= census->by_kind.items[kind].blocks))
            continue;
        graph->edges.items[suspect->edge] |= WEAK_EDGE;
        suspects->list.items[kept++] = *suspect;
    }
    suspects->list.count = kept;
    free(to_last_word);
}

static void restore_edges(const struct suspects *suspects, const uint8_t *has_rival)
{
    struct graph *graph = suspects->graph;
    block_id source = 0;
    VEC_EACH (suspect, &suspects->list) {
        block_id target = target_of(graph, suspect);
        if (graph->first_edge[source] > suspect->edge) /* the strays of vectors start over */
            source = 0;
        while (graph->first_edge[source + 1] <= suspect->edge)
            source++;
        bool is_to_member = suspect->is_to_last_word && graph->patterns[target] & ENDS_WITH_MEMBER;
        if ((!block_set_has(has_rival, target) && !is_to_member && !suspect->is_cut_by_text) ||
            graph_points_to(graph, target, source))
            graph->edges.items[suspect->edge] = target;
    }
}

static void restore_roots(struct graph *graph, uint8_t *has_rival)
{
    VEC_EACH (root, &graph->roots)
        block_set_add(has_rival, root->block);
    VEC_EACH (root, &graph->weak_roots) {
        if (!block_set_has(has_rival, root->block))
            VEC_PUSH(&graph->roots, *root);
        block_set_add(has_rival, root->block);
    }
}

void suspects_finish(struct suspects *suspects, struct reader *reader, const struct census *census)
{
    struct graph *graph = suspects->graph;
    if (!graph->lacks_memory)
        vectors_find_strays(graph, reader, census->by_kind.count, add_stray, suspects);
    uint64_t memory = suspects->list.count * sizeof(struct suspect);
    weaken_unsupported(suspects, census);
    if (suspects->list.count || graph->weak_roots.count) {
        uint8_t *has_rival = block_set_create(graph);
        VEC_EACH (edge, &graph->edges) {
            if (!(*edge & WEAK_EDGE))
                block_set_add(has_rival, *edge);
        }
        restore_edges(suspects, has_rival);
        restore_roots(graph, has_rival);
        free(has_rival);
    }
    graph->spare_memory += memory;
    VEC_FREE(&suspects->list);
    free(suspects);
}
