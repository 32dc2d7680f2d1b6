/* The walker for jemalloc 5.1 to 5.3. It needs no symbols: the base blocks are known by their
 * headers, the rtree by its pointers into them, and the page size and the version by what fits the
 * extents. */
#include "inspect/jemalloc/base_blocks.h"
#include "inspect/jemalloc/extents.h"
#include "inspect/jemalloc/thread_caches.h"

/* The usual values of --with-lg-page. Distributions build for the largest page of their CPU. */
static const unsigned LG_PAGES[] = {12, 16, 14};

/* jemalloc keeps the data of its profiler and of explicit tcaches in ordinary blocks. */
static void add_own_blocks(struct heap_walk *walk, const struct rtree *tree,
                           const range_list *tcaches)
{
    range_list metadata = {0};
    VEC_EACH (range, &tree->other_metadata)
        range_list_add(&metadata, *range);
    range_list_subtract(&metadata, tcaches); /* with metadata_thp, their stacks are in a base */
    range_list_sort(&walk->map.areas);
    base_blocks_read_pointers(walk->subject, &metadata, rtree_page_size(tree), &walk->map.areas,
                              &walk->map.own_blocks);
    VEC_FREE(&metadata);
}

static void walk_heap(struct heap_walk *walk, const struct base_blocks *base,
                      const struct rtree *tree, const struct jemalloc_layout *layout)
{
    struct thread_caches caches = thread_caches_read(walk->subject, layout, base);
    walk->header_size = 0;
    extents_walk(walk, tree, layout, &caches.hidden);
    range_list_add(&walk->map.bookkeeping, tree->root);
    VEC_EACH (block, &base->all)
        range_list_add(&walk->map.bookkeeping, *block);
    VEC_EACH (range, &caches.memory)
        range_list_add(&walk->map.bookkeeping, *range);
    if (walk->visit)
        add_own_blocks(walk, tree, &caches.memory);
    thread_caches_release(&caches);
}

bool jemalloc_walk(struct heap_walk *walk)
{
    struct base_blocks base = {0};
    struct rtree tree = {0};
    struct jemalloc_layout layout;
    base_blocks_find(walk->subject, &base);
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(LG_PAGES) && base.all.count > 0 && !is_known; i++) {
        rtree_release(&tree);
        is_known = rtree_find(walk->subject, &base.all, LG_PAGES[i], &tree) &&
                   layout_infer(&tree, &layout);
    }
    if (is_known)
        walk_heap(walk, &base, &tree, &layout);
    rtree_release(&tree);
    base_blocks_release(&base);
    return is_known;
}
