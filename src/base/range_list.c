#include "base/range_list.h"

void range_list_add(range_list *list, struct range range)
{
    struct range *last = list->count ? &list->items[list->count - 1] : NULL;
    if (range.start >= range.end)
        return;
    if (last && range.start >= last->start && range.start <= last->end)
        last->end = max_u64(last->end, range.end);
    else
        VEC_PUSH(list, range);
}

static int by_start(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return compare_u64(a->start, b->start);
}

void range_list_sort(range_list *list)
{
    size_t count = list->count;
    if (count)
        qsort(list->items, count, sizeof *list->items, by_start);
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        range_list_add(list, list->items[i]);
}

const struct range *range_list_from(const range_list *list, uint64_t address)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < list->count ? &list->items[low] : NULL;
}

bool range_list_has(const range_list *list, uint64_t address)
{
    const struct range *range = range_list_from(list, address);
    return range && range->start <= address;
}

bool range_list_take(const range_list *list, struct range *rest, struct range *part)
{
    const struct range *next = rest->start < rest->end ? range_list_from(list, rest->start) : NULL;
    if (!next || next->start >= rest->end)
        return false;
    *part = (struct range){max_u64(next->start, rest->start), min_u64(next->end, rest->end)};
    rest->start = part->end;
    return true;
}

uint64_t range_list_overlap(const range_list *list, struct range range)
{
    uint64_t sum = 0;
    RANGE_EACH_PART (part, list, range)
        sum += range_size(part);
    return sum;
}

uint64_t range_list_count_common(const range_list *list, const range_list *other)
{
    uint64_t sum = 0;
    VEC_EACH (range, other)
        sum += range_list_overlap(list, *range);
    return sum;
}

void range_list_unite(range_list *list, const range_list *added)
{
    VEC_EACH (range, added)
        range_list_add(list, *range);
    range_list_sort(list);
}

void range_list_subtract(range_list *list, const range_list *removed)
{
    range_list kept = {0};
    VEC_EACH (range, list) {
        uint64_t start = range->start;
        RANGE_EACH_PART (hole, removed, *range) {
            range_list_add(&kept, (struct range){start, hole.start});
            start = hole.end;
        }
        range_list_add(&kept, (struct range){start, range->end});
    }
    VEC_FREE(list);
    *list = kept;
}
