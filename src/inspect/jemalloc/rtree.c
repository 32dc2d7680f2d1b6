#include "inspect/jemalloc/rtree.h"

#include "cpu.h"

#define WORD sizeof(uint64_t)
#define LEAF_ALIGNMENT 64

/* An element is the size class, the edata's address, and flags in that address's low bits. */
#define ELEMENT_CLASS_SHIFT 48
#define ELEMENT_IS_SLAB 0x01
#define ELEMENT_STATE 0x1c /* 0 is active */

/* So many elements of a supposed leaf are tried, in case some are changing or damaged. */
#define MAX_PROBES 32

/* The root and the leaves each take half of the bits of a page's number. */
static unsigned lg_fan_out(unsigned lg_page)
{
    return (RTREE_KEY_BITS - lg_page) / 2;
}

static uint64_t node_size(unsigned lg_page)
{
    return WORD << lg_fan_out(lg_page);
}

/* The bytes of address space that one leaf is for. */
static uint64_t leaf_span(unsigned lg_page)
{
    return UINT64_C(1) << (lg_fan_out(lg_page) + lg_page);
}

/* The offsets of the words for an address: in the root, and in its leaf. */
static uint64_t offset_in_root(unsigned lg_page, uint64_t address)
{
    return (address >> (lg_fan_out(lg_page) + lg_page)) * WORD;
}

static uint64_t offset_in_leaf(unsigned lg_page, uint64_t address)
{
    return ((address & (leaf_span(lg_page) - 1)) >> lg_page) * WORD;
}

static uint64_t edata_of(uint64_t element)
{
    return align_down(element % (UINT64_C(1) << ELEMENT_CLASS_SHIFT), EDATA_ALIGNMENT);
}

/* Visits the non-zero words of a part of a node. False if `visit` or the progress ended it. */
static bool scan_words(struct subject *subject, struct range range,
                       bool (*visit)(void *context, uint64_t place, uint64_t word), void *context)
{
    uint64_t words[CPU_SMALLEST_PAGE / WORD];
    RANGE_EACH_PART (part, &subject->reader->pages.resident, range) {
        for (uint64_t place = part.start, size; place < part.end; place += size) {
            size = min_u64(part.end - place, sizeof words - place % sizeof words);
            reader_peek(subject->reader, place, words, size);
            for (size_t i = 0; i < size / WORD; i++) {
                if (words[i] && !visit(context, place + i * WORD, words[i]))
                    return false;
            }
            if (!progress_advance(subject->progress, 0))
                return false;
        }
    }
    return true;
}

struct search {
    struct subject *subject;
    const range_list *base_blocks;
    unsigned lg_page;
    struct rtree best;
};

static bool may_be_leaf(const struct search *search, uint64_t address)
{
    const struct range *block =
        address % LEAF_ALIGNMENT ? NULL : range_list_from(search->base_blocks, address);
    return block && block->start < address && block->end - address >= node_size(search->lg_page);
}

struct leaf_probe {
    const struct search *search;
    uint64_t leaf;
    unsigned tries;
    bool is_leaf;
    uint64_t first_page;
};

/* The element for an extent's first page lies at the index that the extent's address gives. */
static bool probe_element(void *context, uint64_t place, uint64_t element)
{
    struct leaf_probe *probe = context;
    uint64_t edata = edata_of(element);
    if (!edata)
        return true;
    if (range_list_has(probe->search->base_blocks, edata)) {
        uint64_t address =
            reader_word(probe->search->subject->reader, edata + offsetof(struct edata, address));
        probe->first_page = align_down(address, leaf_span(probe->search->lg_page));
        probe->is_leaf = address && range_has(RTREE_KEYS, address) &&
                         offset_in_leaf(probe->search->lg_page, address) == place - probe->leaf;
    }
    return !probe->is_leaf && ++probe->tries < MAX_PROBES;
}

struct root_probe {
    const struct search *search;
    struct rtree tree;
};

static bool add_leaf(void *context, uint64_t place, uint64_t leaf)
{
    struct root_probe *probe = context;
    unsigned lg_page = probe->tree.lg_page;
    uint64_t first_page = (place - probe->tree.root.start) / WORD * leaf_span(lg_page);
    if (may_be_leaf(probe->search, leaf))
        VEC_PUSH(&probe->tree.leaves,
                 (struct rtree_leaf){first_page, {leaf, leaf + node_size(lg_page)}});
    else
        probe->tree.strays++;
    return probe->tree.strays < MAX_PROBES;
}

static uint64_t leaf_bytes_in(const struct rtree *tree, const range_list *pages)
{
    uint64_t bytes = 0;
    VEC_EACH (leaf, &tree->leaves)
        bytes += range_list_overlap(pages, leaf->elements);
    return bytes;
}

/* A thread's cache of look-ups points to leaves too, but lies among other data. */
static void try_root(struct search *search, uint64_t root)
{
    const range_list *resident = &search->subject->reader->pages.resident;
    struct root_probe probe = {search, .tree = {search->subject, search->lg_page,
                                                .root = {root, root + node_size(search->lg_page)}}};
    if (range_list_overlap(&search->subject->module_data, probe.tree.root) ==
            range_size(probe.tree.root) &&
        scan_words(search->subject, probe.tree.root, add_leaf, &probe) &&
        probe.tree.strays <= probe.tree.leaves.count &&
        leaf_bytes_in(&probe.tree, resident) > leaf_bytes_in(&search->best, resident)) {
        rtree_release(&search->best);
        search->best = probe.tree;
    } else {
        rtree_release(&probe.tree);
    }
}

/* A leaf tells which addresses it is for, and thereby the index of its pointer in the root. */
static bool try_pointer(void *context, uint64_t place, uint64_t word)
{
    struct search *search = context;
    if (!may_be_leaf(search, word) || range_has(search->best.root, place))
        return true;
    struct leaf_probe probe = {search, .leaf = word};
    scan_words(search->subject, (struct range){word, word + node_size(search->lg_page)},
               probe_element, &probe);
    if (probe.is_leaf)
        try_root(search, place - offset_in_root(search->lg_page, probe.first_page));
    return !progress_has_stopped(search->subject->progress);
}

/* Nothing else in a base block is a pointer with a size class on top. The first of an extent's
 * elements tells where its leaf starts. */
static bool try_orphan(void *context, uint64_t place, uint64_t element)
{
    struct search *search = context;
    uint64_t edata = edata_of(element);
    if (!(element >> ELEMENT_CLASS_SHIFT) || !range_list_has(search->base_blocks, edata))
        return true;
    uint64_t address =
        reader_word(search->subject->reader, edata + offsetof(struct edata, address));
    search->best.orphans +=
        address && may_be_leaf(search, place - offset_in_leaf(search->lg_page, address));
    return true;
}

static void list_other_metadata(struct rtree *tree, const range_list *base_blocks)
{
    range_list leaves = {0};
    VEC_EACH (block, base_blocks)
        range_list_add(&tree->other_metadata, *block);
    VEC_EACH (leaf, &tree->leaves)
        range_list_add(&leaves, leaf->elements);
    range_list_sort(&leaves);
    range_list_subtract(&tree->other_metadata, &leaves);
    VEC_FREE(&leaves);
}

bool rtree_find(struct subject *subject, const range_list *base_blocks, unsigned lg_page,
                struct rtree *tree)
{
    struct search search = {subject, base_blocks, .lg_page = lg_page};
    VEC_EACH (data, &subject->module_data) {
        struct range words = {align_up(data->start, WORD), align_down(data->end, WORD)};
        if (!scan_words(subject, words, try_pointer, &search))
            break;
    }
    if (search.best.leaves.count)
        list_other_metadata(&search.best, base_blocks);
    /* A root whose pointer to a leaf was zeroed looks sound, so such leaves are searched for. */
    VEC_EACH (range, &search.best.other_metadata)
        scan_words(subject, *range, try_orphan, &search);
    *tree = search.best;
    return tree->leaves.count > 0;
}

void rtree_release(struct rtree *tree)
{
    VEC_FREE(&tree->leaves);
    VEC_FREE(&tree->other_metadata);
}

uint64_t rtree_lookup(const struct rtree *tree, uint64_t page)
{
    struct reader *reader = tree->subject->reader;
    if (!range_has(RTREE_KEYS, page))
        return 0;
    uint64_t leaf = reader_word(reader, tree->root.start + offset_in_root(tree->lg_page, page));
    return leaf ? edata_of(reader_word(reader, leaf + offset_in_leaf(tree->lg_page, page))) : 0;
}

struct scan {
    uint64_t page_size;
    const struct rtree_leaf *leaf;
    struct rtree_run run; /* not yet visited */
    bool (*visit)(void *context, const struct rtree_run *run);
    void *context;
};

static bool add_element(void *context, uint64_t place, uint64_t element)
{
    struct scan *scan = context;
    uint64_t edata = edata_of(element);
    if (!edata)
        return true;
    uint64_t page =
        scan->leaf->first_page + (place - scan->leaf->elements.start) / WORD * scan->page_size;
    if (edata != scan->run.edata) {
        if (scan->run.edata && !scan->visit(scan->context, &scan->run))
            return false;
        scan->run = (struct rtree_run){
            .pages.start = page,
            .edata = edata,
            .size_class = (unsigned)(element >> ELEMENT_CLASS_SHIFT),
            .is_slab = element & ELEMENT_IS_SLAB,
            .is_free = element & ELEMENT_STATE,
        };
    }
    scan->run.pages.end = page + scan->page_size;
    return true;
}

/* Where the element for a page is; or the nearer end of the leaf, if the page is another leaf's. */
static uint64_t place_of(const struct rtree *tree, const struct rtree_leaf *leaf, uint64_t page)
{
    uint64_t offset = min_u64(minus_u64(page, leaf->first_page), leaf_span(tree->lg_page));
    return leaf->elements.start + (offset >> tree->lg_page) * WORD;
}

void rtree_scan(const struct rtree *tree, struct range pages,
                bool (*visit)(void *context, const struct rtree_run *run), void *context)
{
    struct scan scan = {rtree_page_size(tree), .visit = visit, .context = context};
    VEC_EACH (leaf, &tree->leaves) {
        struct range elements = {place_of(tree, leaf, pages.start),
                                 place_of(tree, leaf, pages.end)};
        scan.leaf = leaf;
        if (!scan_words(tree->subject, elements, add_element, &scan))
            return;
    }
    if (scan.run.edata)
        visit(context, &scan.run);
}

uint64_t rtree_missed_bytes(const struct rtree *tree)
{
    uint64_t swapped = leaf_bytes_in(tree, &tree->subject->reader->pages.swapped) / WORD;
    return (swapped + tree->strays + tree->orphans) * rtree_page_size(tree);
}
