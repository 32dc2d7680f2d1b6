#include "base/range_index.h"

void range_index_add(struct range_index *index, struct range range, uint64_t value)
{
    if (range.start < range.end)
        VEC_PUSH(&index->entries, (struct indexed_range){range, value});
}

static int compare_losers_first(const void *left, const void *right)
{
    const struct indexed_range *a = left, *b = right;
    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    if (a->range.end != b->range.end)
        return a->range.end > b->range.end ? -1 : 1;
    return (a->value < b->value) - (a->value > b->value);
}

/* `gap` runs from one range's start to the next. Assigns each of its addresses to the range that
 * started last among those that cover it. `open` is the stack of ranges that have started. */
static void fill_gap(struct range_index *pieces, struct range_index *open, struct range gap)
{
    while (open->entries.count > 0 && gap.start < gap.end) {
        const struct indexed_range *latest = &open->entries.items[open->entries.count - 1];
        uint64_t end = min_u64(latest->range.end, gap.end);
        range_index_add(pieces, (struct range){gap.start, end}, latest->value);
        gap.start = max_u64(gap.start, end);
        if (latest->range.end <= gap.end)
            open->entries.count--;
    }
}

/* Cuts the ranges into disjoint pieces, so that one long range cannot make look-ups linear. */
void range_index_seal(struct range_index *index)
{
    const struct indexed_range *entries = index->entries.items;
    size_t count = index->entries.count;
    if (count < 2)
        return;
    qsort(index->entries.items, count, sizeof *entries, compare_losers_first);

    struct range_index pieces = {0}, open = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t next = i + 1 < count ? entries[i + 1].range.start : UINT64_MAX;
        VEC_PUSH(&open.entries, entries[i]);
        fill_gap(&pieces, &open, (struct range){entries[i].range.start, next});
    }
    range_index_release(&open);
    range_index_release(index);
    *index = pieces;
}

bool range_index_find(const struct range_index *index, uint64_t address, uint64_t *value)
{
    size_t low = 0, high = index->entries.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct indexed_range *entry = &index->entries.items[middle];
        if (range_has(entry->range, address)) {
            *value = entry->value;
            return true;
        }
        if (address < entry->range.start)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

void range_index_release(struct range_index *index)
{
    VEC_FREE(&index->entries);
}
