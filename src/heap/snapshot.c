#include "heap/snapshot_contents.h"

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    struct snapshot_contents *contents = snapshot->contents;
    pages_clear(&contents->rows);
    pages_clear(&contents->blocks);
    pages_clear(&contents->freed);
    free(contents->row_ids);
    late_stacks_release(contents->late_stacks);
    VEC_FREE(&contents->summed);
    free(contents);
    free(snapshot);
}

static bool counts_view(const struct snapshot_contents *contents, enum peak_view view)
{
    return contents->peak_source == (view == VIEW_SEEN ? PEAK_FROM_SEEN : PEAK_FROM_HALVES);
}

static struct snapshot_row start_row(const struct snapshot_contents *contents,
                                     const struct row *row)
{
    struct snapshot_row result = {row->id, row->stack, row->size_class, .samples = row->samples,
                                  .thread = row->thread};
    result.values[ALLOC_OBJECTS] = row->allocated.objects;
    result.values[ALLOC_SPACE] = row->allocated.space;
    for (enum peak_view view = 0; view < VIEW_COUNT; view++) {
        if (counts_view(contents, view) && row->freed[view].serial == contents->moments[view])
            estimate_add(&result.values[PEAK_SPACE], row->freed[view].shares);
    }
    return result;
}

static void add_in_use(struct snapshot_row *row, struct block_sums sums)
{
    estimate_add(&row->values[INUSE_OBJECTS], sums.objects);
    estimate_add(&row->values[INUSE_SPACE], sums.space);
}

static struct range block_range(const struct block *block)
{
    return (struct range){block->address, block->address + min_u64(block->size, ~block->address)};
}

static struct estimate resident_part(const struct block *block, const range_list *occupied)
{
    double bytes = (double)range_list_overlap(occupied, block_range(block));
    double calls = block_objects(block).value;
    return (struct estimate){bytes * calls, bytes * bytes * calls * (calls - 1), bytes};
}

void snapshot_visit_blocks(const struct snapshot *snapshot, snapshot_block_visitor *visit,
                           void *context)
{
    const struct pages *blocks = &snapshot->contents->blocks;
    for (size_t i = 0; i < blocks->count; i++) {
        const struct block *block = pages_read(blocks, i);
        if (block->id)
            visit(context, block_range(block), block_space(block));
    }
}

void snapshot_use_pages(struct snapshot *snapshot, const range_list *occupied)
{
    snapshot->contents->occupied = occupied;
}

static void add_block(struct snapshot_contents *contents, const struct block *block)
{
    struct snapshot_row *row = &contents->summed.items[block->row];
    if (block->time <= contents->allocated_by) {
        add_in_use(row, block_sums(block));
        if (contents->occupied)
            estimate_add(&row->values[RESIDENT_SPACE], resident_part(block, contents->occupied));
    }
    if (contents->peak_source == PEAK_FROM_NOW)
        estimate_add(&row->values[PEAK_SPACE], block_space(block));
    for (enum peak_view view = 0; view < VIEW_COUNT; view++) {
        if (counts_view(contents, view) && block->serial <= contents->moments[view])
            estimate_add(&row->values[PEAK_SPACE], gauge_share(block, view));
    }
}

/* Drops the free slots, and the late rows that have nothing to show. */
static void drop_empty_rows(struct snapshot_contents *contents)
{
    size_t kept = 0;
    for (size_t i = 0; i < contents->rows.count; i++) {
        const struct row *row = pages_read(&contents->rows, i);
        const struct snapshot_row *sums = &contents->summed.items[i];
        if (row->id && (!row->is_late || row->live || sums->values[PEAK_SPACE].value > 0))
            contents->summed.items[kept++] = *sums;
    }
    contents->summed.count = kept;
}

static void sum_rows(struct snapshot *snapshot)
{
    struct snapshot_contents *contents = snapshot->contents;
    contents->summed.count = contents->summed.capacity = contents->rows.count;
    contents->summed.items = xzalloc(contents->rows.count, sizeof *contents->summed.items);
    contents->row_ids = xzalloc(contents->rows.count, sizeof *contents->row_ids);
    for (size_t i = 0; i < contents->rows.count; i++) {
        contents->summed.items[i] = start_row(contents, pages_read(&contents->rows, i));
        contents->row_ids[i] = contents->summed.items[i].id;
    }
    for (size_t i = 0; i < contents->blocks.count; i++) {
        const struct block *block = pages_read(&contents->blocks, i);
        if (block->id)
            add_block(contents, block);
    }
    if (snapshot->sampling.untracked.objects.value > 0)
        add_in_use(&contents->summed.items[contents->lost_row], snapshot->sampling.untracked);
    drop_empty_rows(contents);
    pages_clear(&contents->rows);
}

const snapshot_row_list *snapshot_rows(struct snapshot *snapshot)
{
    if (snapshot->contents->rows.count)
        sum_rows(snapshot);
    return &snapshot->contents->summed;
}

void snapshot_visit_history(struct snapshot *snapshot, struct history_visitor visitor)
{
    snapshot_rows(snapshot);
    const struct snapshot_contents *contents = snapshot->contents;
    for (size_t i = 0; i < contents->blocks.count; i++) {
        const struct block *block = pages_read(&contents->blocks, i);
        if (block->id)
            visitor.live(visitor.context,
                         &(struct live_block){contents->row_ids[block->row], block->size,
                                              block->inherited, block->appeared,
                                              block_objects(block), block_space(block)});
    }
    for (size_t i = 0; visitor.freed && i < contents->freed.count; i++)
        visitor.freed(visitor.context, pages_read(&contents->freed, i));
}

struct estimate snapshot_total(struct snapshot *snapshot, enum sample_type_id type)
{
    struct estimate total = {0};
    VEC_EACH (row, snapshot_rows(snapshot))
        estimate_add(&total, row->values[type]);
    return total;
}
