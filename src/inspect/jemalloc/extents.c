/* After some churn the edatas of neighbouring extents lie far apart. So runs are collected in
 * batches, whose edatas are read in order of their own addresses: a page at a time. */
#include "inspect/jemalloc/extents.h"

#define BATCH_BYTES (4 << 20) /* of edatas */
#define MAX_REREADS 3

struct entry {
    struct rtree_run run;
    struct edata *edata;
};

struct extent_walk {
    struct heap_walk *walk;
    const struct rtree *tree;
    const struct jemalloc_layout *layout;
    const word_list *hidden;
    size_t next_hidden;
    uint64_t listed_end; /* of the last extent that had blocks */
    unsigned rereads;    /* of the pages at hand */
    VEC(struct entry) batch;
    size_t edata_size;
    uint8_t *edatas;                        /* those of the batch */
    bool has_extents[EDATA_ARENA_MASK + 1]; /* by arena */
};

static void add_block(struct extent_walk *self, uint64_t address, uint64_t size)
{
    const word_list *hidden = self->hidden;
    while (self->next_hidden < hidden->count && hidden->items[self->next_hidden] < address)
        self->next_hidden++;
    self->walk->map.allocated += size;
    if (self->next_hidden == hidden->count || hidden->items[self->next_hidden] >= address + size)
        heap_walk_add_block(self->walk, address, size);
}

static void add_regions(struct extent_walk *self, const struct edata *slab,
                        const struct extent_contents *contents)
{
    for (unsigned first = 0; first < contents->regions; first += 64) {
        for (uint64_t used = ~slab->free_regions[first / 64]; used; used &= used - 1) {
            unsigned region = first + (unsigned)__builtin_ctzll(used);
            if (region >= contents->regions)
                break;
            add_block(self, slab->address + region * contents->block_size, contents->block_size);
        }
    }
}

/* Whether the rtree confirms the edata's bounds. They exceed the run's if the extent has grown. */
static bool is_confirmed(const struct extent_walk *self, const struct entry *entry)
{
    struct range pages = edata_pages(entry->edata, self->layout->page_size),
                 seen = entry->run.pages;
    if (pages.start == seen.start && pages.end == seen.end)
        return true;
    return pages.start <= seen.start && pages.end >= seen.end &&
           rtree_lookup(self->tree, pages.start) == entry->run.edata &&
           rtree_lookup(self->tree, pages.end - self->layout->page_size) == entry->run.edata;
}

/* False, with nothing added, if the edata and the rtree disagree. */
static bool add_extent(struct extent_walk *self, const struct entry *entry)
{
    const struct edata *edata = entry->edata;
    struct extent_contents contents = layout_decode(self->layout, &entry->run, edata);
    if (contents.kind == EXTENT_DAMAGED || !is_confirmed(self, entry))
        return false;
    range_list_add(&self->walk->map.areas, contents.area);
    bool *has_extents = &self->has_extents[edata->bits & EDATA_ARENA_MASK];
    self->walk->map.arenas += !*has_extents;
    *has_extents = true;

    /* An extent that overlaps an earlier one has replaced it since that was read. */
    struct range pages = edata_pages(edata, self->layout->page_size);
    if (contents.kind == EXTENT_FREE || pages.start < self->listed_end)
        return true;
    self->listed_end = pages.end;
    if (contents.kind == EXTENT_SLAB)
        add_regions(self, edata, &contents);
    else
        add_block(self, edata->address, contents.block_size);
    return true;
}

static void add_or_reread(struct extent_walk *self, const struct entry *entry);

static bool add_reread_run(void *context, const struct rtree_run *run)
{
    struct extent_walk *self = context;
    struct entry entry = {*run, xzalloc(1, self->edata_size)};
    reader_read(self->walk->subject->reader, run->edata, entry.edata, self->edata_size);
    add_or_reread(self, &entry);
    free(entry.edata);
    return !progress_has_stopped(self->walk->subject->progress);
}

/* An extent that was changing makes sense on another reading, and a damaged one never does. A free
 * one has no blocks to miss, and a thread may be held up in the middle of splitting or merging
 * it. */
static void add_or_reread(struct extent_walk *self, const struct entry *entry)
{
    if (add_extent(self, entry))
        return;
    if (self->rereads < MAX_REREADS) {
        self->rereads++;
        reader_forget(self->walk->subject->reader);
        rtree_scan(self->tree, entry->run.pages, add_reread_run, self);
        self->rereads--;
        return;
    }
    range_list_add(&self->walk->map.areas, entry->run.pages);
    if (layout_decode(self->layout, &entry->run, entry->edata).kind != EXTENT_FREE)
        self->walk->map.unread += range_size(entry->run.pages);
}

struct edata_order {
    uint64_t address;
    struct edata *copy;
};

static int by_address(const void *left, const void *right)
{
    const struct edata_order *a = left, *b = right;
    return compare_u64(a->address, b->address);
}

static void read_edatas(struct reader *reader, struct entry *entries, size_t count, size_t size)
{
    struct edata_order *order = xzalloc(count + 1, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct edata_order){entries[i].run.edata, entries[i].edata};
    qsort(order, count, sizeof *order, by_address);
    reader_forget(reader);
    for (size_t i = 0; i < count; i++)
        reader_peek(reader, order[i].address, order[i].copy, size);
    free(order);
}

static bool flush_batch(struct extent_walk *self)
{
    struct subject *subject = self->walk->subject;
    uint64_t known_bytes = self->walk->map.allocated;
    read_edatas(subject->reader, self->batch.items, self->batch.count, self->edata_size);
    VEC_EACH (entry, &self->batch) {
        if (progress_has_stopped(subject->progress))
            break;
        add_or_reread(self, entry);
        if (self->walk->map.allocated - known_bytes >= WINDOW_SIZE) {
            progress_advance(subject->progress, self->walk->map.allocated - known_bytes);
            known_bytes = self->walk->map.allocated;
        }
    }
    self->batch.count = 0;
    return !progress_has_stopped(subject->progress);
}

static bool collect_run(void *context, const struct rtree_run *run)
{
    struct extent_walk *self = context;
    struct edata *edata = (struct edata *)(self->edatas + self->batch.count * self->edata_size);
    VEC_PUSH(&self->batch, (struct entry){*run, edata});
    return (self->batch.count + 1) * self->edata_size <= BATCH_BYTES || flush_batch(self);
}

void extents_walk(struct heap_walk *walk, const struct rtree *tree,
                  const struct jemalloc_layout *layout, const word_list *hidden)
{
    struct extent_walk self = {.walk = walk,
                               .tree = tree,
                               .layout = layout,
                               .hidden = hidden,
                               .edata_size = edata_size(layout->page_size),
                               .edatas = xreallocarray(NULL, BATCH_BYTES, 1)};
    reader_forget(walk->subject->reader);
    rtree_scan(tree, RTREE_KEYS, collect_run, &self);
    flush_batch(&self);
    walk->map.unread += rtree_missed_bytes(tree);
    VEC_FREE(&self.batch);
    free(self.edatas);
}
