#include "inspect/census.h"

void census_add(struct census *census, kind_id kind, uint64_t size)
{
    struct block_count block = {1, size};
    while (census->by_kind.count <= kind)
        VEC_PUSH(&census->by_kind, {0});
    block_count_add(&census->by_kind.items[kind], block);
    block_count_add(&census->by_size[64 - __builtin_clzll(((size - 1) & ADDRESS_MASK) | 1)], block);
}

void census_release(struct census *census)
{
    VEC_FREE(&census->by_kind);
    *census = (struct census){0};
}

static int compare_kinds(const void *left, const void *right)
{
    const struct kind_count *a = left, *b = right;
    int order = compare_u64(b->count.bytes, a->count.bytes);
    return order ? order : strcmp(a->name, b->name);
}

void kind_counts_keep_largest(kind_count_list *list, size_t most)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_kinds);
    list->count = min_u64(list->count, most);
}

static int compare_sizes(const void *a, const void *b)
{
    return compare_u64(((const struct size_count *)b)->count.bytes,
                       ((const struct size_count *)a)->count.bytes);
}

void census_report(const struct census *census, const struct kinds *kinds,
                   struct heap_findings *findings)
{
    for (size_t kind = 0; kind < census->by_kind.count; kind++) {
        struct block_count count = census->by_kind.items[kind];
        if (count.blocks)
            VEC_PUSH(&findings->kinds, kinds_describe(kinds, (kind_id)kind, count, findings));
        block_count_add(&findings->total, count);
    }
    kind_counts_keep_largest(&findings->kinds, SIZE_MAX);
    for (size_t order = 0; order < COUNT_OF(census->by_size); order++) {
        if (census->by_size[order].blocks)
            VEC_PUSH(&findings->sizes, {UINT64_C(1) << order, census->by_size[order]});
    }
    if (findings->sizes.count)
        qsort(findings->sizes.items, findings->sizes.count, sizeof(struct size_count),
              compare_sizes);
}
