#include "inspect/findings/sample_join.h"

#include <math.h>

#include "base/page.h"

/* Its padding, and the index of its sample. */
#define SAMPLE_BYTES_PER_BLOCK 5

/* What the samples of one finding stand for, beyond the containers that they were found in. */
struct leak_estimate {
    double stood_for_blocks, stood_for_bytes;
    double unseen_blocks, unseen_bytes;
};

struct finding_key {
    uint64_t row;
    uint32_t holder, signature;
};

/* The block may have been freed since, and its address given to another. No allocator rounds a size
 * up by more than a quarter and a page. */
static block_id find_block(const struct graph *graph, const struct sampled_block *sample)
{
    block_id block = block_list_find(&graph->blocks, sample->address & ADDRESS_MASK);
    if (block == NO_BLOCK || block_address(&graph->blocks, block) != sample->address)
        return NO_BLOCK;
    uint64_t size = block_size(&graph->blocks, block);
    bool fits = size >= sample->size && size - sample->size <= sample->size / 4 + 2 * page_size();
    return fits ? block : NO_BLOCK;
}

void sample_join_note_padding(const sampled_block_list *samples, struct graph *graph)
{
    if (!samples || !samples->count ||
        !graph_take_memory(graph, SAMPLE_BYTES_PER_BLOCK * (uint64_t)graph_size(graph)))
        return;
    graph->padding = xzalloc(graph_size(graph) + 1, sizeof *graph->padding);
    VEC_EACH (sample, samples) {
        block_id block = find_block(graph, sample);
        if (block != NO_BLOCK)
            graph->padding[block] =
                (uint8_t)min_u64(block_size(&graph->blocks, block) - sample->size + 1, UINT8_MAX);
    }
}

void sample_join_init(struct sample_join *join, const sampled_block_list *samples,
                      const struct graph *graph, struct heap_findings *findings)
{
    *join = (struct sample_join){samples, graph, findings, .signatures = MAP_OF(uint32_t)};
    if (!samples || !samples->count)
        return;
    join->by_block = xzalloc(graph_size(graph) + 1, sizeof *join->by_block);
    for (uint32_t i = 0; i < samples->count; i++) {
        block_id block = find_block(graph, &samples->items[i]);
        if (block != NO_BLOCK)
            join->by_block[block] = i + 1;
    }
}

static const struct sampled_block *sample_of(const struct sample_join *join, block_id block)
{
    return join->by_block && join->by_block[block]
               ? &join->samples->items[join->by_block[block] - 1]
               : NULL;
}

uint64_t sample_join_size(const struct sample_join *join, block_id block)
{
    const struct sampled_block *sample = sample_of(join, block);
    return sample ? sample->size : block_size(&join->graph->blocks, block);
}

static uint64_t signature_of(const struct graph *graph, block_id block)
{
    uint64_t words = graph->blocks.packed.items[block] & PACKED_SIZE_MASK;
    return words << 24 | (uint64_t)graph->kinds[block] << 8 |
           (graph->patterns[block] & ~ENDS_WITH_MEMBER);
}

static uint32_t add_signature(struct sample_join *join, block_id block)
{
    uint32_t *number = map_insert(&join->signatures, signature_of(join->graph, block));
    if (!*number) {
        VEC_PUSH(&join->findings->signatures, {0});
        *number = (uint32_t)join->findings->signatures.count;
    }
    return *number - 1;
}

/* Returns the index of the finding. */
static size_t add_sample(struct sample_join *join, block_id block, uint32_t holder)
{
    const struct sampled_block *sample = sample_of(join, block);
    struct finding_key key = {sample->row, holder, add_signature(join, block)};
    size_t index = intern_add(&join->keys, &key, sizeof key);
    if (index == join->findings->samples.count) {
        VEC_PUSH(&join->findings->samples, {key.row, key.holder, .signature = key.signature});
        VEC_PUSH(&join->estimates, {0});
    }
    join->findings->samples.items[index].samples++;
    join->estimates.items[index].stood_for_blocks += sample->weight;
    join->estimates.items[index].stood_for_bytes +=
        sample->weight * (double)block_size(&join->graph->blocks, block);
    return index;
}

static void count_signatures(const struct sample_join *join, const struct forest *forest,
                             struct map *counts)
{
    const struct graph *graph = join->graph;
    for (block_id block = 0; block < graph_size(graph); block++) {
        uint64_t signature = signature_of(graph, block);
        if (forest->owners[block] < graph->roots.count && map_find(&join->signatures, signature))
            block_count_add(map_insert(counts, signature),
                            (struct block_count){1, block_size(&graph->blocks, block)});
    }
}

void sample_join_add_held(struct sample_join *join, const struct forest *forest,
                          const uint32_t *holders, struct map *counts)
{
    const struct graph *graph = join->graph;
    if (!join->by_block)
        return;
    for (block_id block = 0; block < graph_size(graph); block++) {
        if (join->by_block[block] && forest->owners[block] < graph->roots.count)
            add_sample(join, block, holders[forest->owners[block]]);
    }
    if (!counts->count)
        count_signatures(join, forest, counts);
    MAP_EACH (slot, &join->signatures) {
        const struct block_count *count = map_find(counts, join->signatures.keys[slot]);
        uint32_t number = *(uint32_t *)map_value_at(&join->signatures, slot);
        if (count)
            join->findings->signatures.items[number - 1] = *count;
    }
}

void sample_join_add_leak(struct sample_join *join, const block_id *members,
                          struct block_count count)
{
    size_t first = 0;
    while (first < count.blocks && !sample_of(join, members[first]))
        first++;
    if (first == count.blocks)
        return;
    const struct sampled_block *sample = sample_of(join, members[first]);
    size_t index = add_sample(join, members[first], NO_HOLDER);
    struct leak_estimate *estimate = &join->estimates.items[index];
    block_count_add(&join->findings->samples.items[index].leaked, count);
    estimate->unseen_blocks += fmax(sample->weight - (double)count.blocks, 0);
    estimate->unseen_bytes += fmax(sample->weight * (double)sample->size - (double)count.bytes, 0);
}

/* The share of the estimates that fits into what the walk found and no sample lies in. */
static double share_that_fits(uint64_t total, uint64_t seen, double unseen)
{
    return unseen > 0 ? fmin((double)minus_u64(total, seen) / unseen, 1) : 0;
}

static void add_estimates(const struct sample_join *join)
{
    struct heap_findings *findings = join->findings;
    struct block_count seen = {0};
    struct leak_estimate all = {0};
    for (size_t i = 0; i < findings->samples.count; i++) {
        block_count_add(&seen, findings->samples.items[i].leaked);
        all.unseen_blocks += join->estimates.items[i].unseen_blocks;
        all.unseen_bytes += join->estimates.items[i].unseen_bytes;
    }
    double blocks = share_that_fits(findings->leaks.leaked.blocks, seen.blocks, all.unseen_blocks);
    double bytes = share_that_fits(findings->leaks.leaked.bytes, seen.bytes, all.unseen_bytes);
    for (size_t i = 0; i < findings->samples.count; i++) {
        struct sample_finding *finding = &findings->samples.items[i];
        const struct leak_estimate *estimate = &join->estimates.items[i];
        finding->stands_for = (struct block_count){(uint64_t)round(estimate->stood_for_blocks),
                                                   (uint64_t)round(estimate->stood_for_bytes)};
        finding->leaked.blocks += (uint64_t)(estimate->unseen_blocks * blocks);
        finding->leaked.bytes += (uint64_t)(estimate->unseen_bytes * bytes);
    }
}

void sample_join_finish(struct sample_join *join)
{
    add_estimates(join);
    free(join->by_block);
    map_clear(&join->signatures);
    intern_clear(&join->keys);
    VEC_FREE(&join->estimates);
}
