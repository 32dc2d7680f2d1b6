#include "inspect/jemalloc/layout.h"

/* A free extent has the number of classes, 232 or 235, in place of its class. */
#define NO_CLASS 232

#define CLASSES_PER_DOUBLING 4
#define CACHE_LINE 64
#define HUGE_PAGE (UINT64_C(2) << 20)

/* In an edata's `bits`, from 5.3: the extent is from the huge page allocator. */
#define IS_FROM_HPA (UINT64_C(1) << 14)

/* Of slabs and of large extents, each. */
#define SAMPLE_SIZE 64

/* A size of 8 comes before the multiples of a quantum of 16. */
static unsigned tiny_classes(const struct jemalloc_layout *layout)
{
    return layout->lg_quantum - 3;
}

/* Four multiples of the quantum, and then four classes for each doubling. */
static uint64_t class_size(const struct jemalloc_layout *layout, unsigned size_class)
{
    if (size_class < tiny_classes(layout))
        return 8;
    unsigned index = size_class - tiny_classes(layout);
    unsigned group = index / CLASSES_PER_DOUBLING;
    uint64_t steps = index % CLASSES_PER_DOUBLING + 1;
    return group == 0 ? steps << layout->lg_quantum
                      : (CLASSES_PER_DOUBLING + steps) << (layout->lg_quantum + group - 1);
}

static uint64_t smallest_large_class(const struct jemalloc_layout *layout)
{
    return CLASSES_PER_DOUBLING * layout->page_size;
}

unsigned layout_small_classes(const struct jemalloc_layout *layout)
{
    unsigned lg_large = (unsigned)__builtin_ctzll(smallest_large_class(layout));
    return tiny_classes(layout) + CLASSES_PER_DOUBLING * (lg_large - layout->lg_quantum - 1) - 1;
}

static bool may_be_in_use(const struct rtree_run *run)
{
    return run->size_class < NO_CLASS && !run->is_free;
}

static unsigned class_of(const struct jemalloc_layout *layout, const struct edata *edata)
{
    return edata->bits >> (layout->is_5_3 ? 20 : 18) & 0xff;
}

static bool is_active(const struct jemalloc_layout *layout, const struct edata *edata)
{
    return (layout->is_5_3 ? edata->bits >> 17 & 7 : edata->bits >> 16 & 3) == 0;
}

static void decode_slab(const struct jemalloc_layout *layout, unsigned size_class,
                        const struct edata *edata, struct extent_contents *contents)
{
    struct range pages = edata_pages(edata, layout->page_size);
    if (size_class >= layout_small_classes(layout) || size_class != class_of(layout, edata) ||
        edata->address != pages.start)
        return;
    contents->block_size = class_size(layout, size_class);
    uint64_t regions = range_size(pages) / contents->block_size;
    if (regions > 0 && regions <= slab_max_regions(layout->page_size)) {
        contents->kind = EXTENT_SLAB;
        contents->regions = (unsigned)regions;
    }
}

/* The size comes from the extent and not from the class. From 5.3.1 it may lie between classes, and
 * jemalloc's profiler gives a small block that it samples a large extent. */
static void decode_large(const struct jemalloc_layout *layout, const struct edata *edata,
                         struct extent_contents *contents)
{
    struct range pages = edata_pages(edata, layout->page_size);
    uint64_t offset = edata->address - pages.start,
             pad = layout->pads_large ? layout->page_size : 0;
    contents->block_size = minus_u64(range_size(pages), pad);
    if (contents->block_size > 0 && offset <= pad && offset % CACHE_LINE == 0)
        contents->kind = EXTENT_LARGE;
}

struct extent_contents layout_decode(const struct jemalloc_layout *layout,
                                     const struct rtree_run *run, const struct edata *edata)
{
    struct range pages = edata_pages(edata, layout->page_size);
    struct extent_contents contents = {.kind = EXTENT_DAMAGED, .area = pages};
    if (layout->is_5_3 && (edata->bits & IS_FROM_HPA))
        contents.area =
            (struct range){align_down(pages.start, HUGE_PAGE), align_up(pages.end, HUGE_PAGE)};
    /* The two differ while a thread is taking the extent or giving it back. */
    if (!may_be_in_use(run) || class_of(layout, edata) >= NO_CLASS)
        contents.kind = EXTENT_FREE;
    else if (is_active(layout, edata) && run->is_slab)
        decode_slab(layout, run->size_class, edata, &contents);
    else if (is_active(layout, edata))
        decode_large(layout, edata, &contents);
    return contents;
}

/* In order of preference, for a sample that does not tell them apart. */
static const struct jemalloc_layout LAYOUTS[] = {
    {4, .is_5_3 = true, .pads_large = true},  {4, .is_5_3 = true, .pads_large = false},
    {3, .is_5_3 = true, .pads_large = true},  {3, .is_5_3 = true, .pads_large = false},
    {4, .is_5_3 = false, .pads_large = true}, {4, .is_5_3 = false, .pads_large = false},
    {3, .is_5_3 = false, .pads_large = true}, {3, .is_5_3 = false, .pads_large = false},
};

static struct jemalloc_layout layout_at(size_t index, uint64_t page_size)
{
    struct jemalloc_layout layout = LAYOUTS[index];
    layout.page_size = page_size;
    return layout;
}

enum fit {
    FIT_NONE,
    FIT_POSSIBLE,
    FIT_USUAL,
};

/* Unless an option says otherwise, a slab is the fewest pages that its blocks fill without a
 * rest. */
static enum fit fit_of_slab(const struct extent_contents *contents, uint64_t page_size)
{
    uint64_t size = contents->block_size, alignment = min_u64(size & -size, page_size);
    return contents->regions == page_size / alignment ? FIT_USUAL : FIT_POSSIBLE;
}

static enum fit fit_of(const struct jemalloc_layout *layout, const struct rtree_run *run,
                       const struct edata *edata)
{
    struct extent_contents contents = layout_decode(layout, run, edata);
    if (contents.kind == EXTENT_SLAB)
        return fit_of_slab(&contents, layout->page_size);
    if (contents.kind != EXTENT_LARGE || class_of(layout, edata) != run->size_class)
        return FIT_NONE;
    if (run->size_class < layout_small_classes(layout)) /* sampled by jemalloc's profiler */
        return contents.block_size <= smallest_large_class(layout) ? FIT_POSSIBLE : FIT_NONE;
    uint64_t size = class_size(layout, run->size_class);
    if (contents.block_size == size)
        return FIT_USUAL;
    bool is_between =
        contents.block_size < size && contents.block_size > class_size(layout, run->size_class - 1);
    return layout->is_5_3 && is_between ? FIT_POSSIBLE : FIT_NONE;
}

static bool is_free_before_5_3(const struct edata *edata)
{
    const struct jemalloc_layout old = {.is_5_3 = false};
    return class_of(&old, edata) >= NO_CLASS && !is_active(&old, edata);
}

struct vote {
    struct reader *reader;
    uint64_t page_size;
    unsigned slabs, large;
    struct tally {
        unsigned possible, usual;
    } tallies[COUNT_OF(LAYOUTS)];
};

static bool vote_on(void *context, const struct rtree_run *run)
{
    struct vote *vote = context;
    unsigned *sampled = run->is_slab ? &vote->slabs : &vote->large;
    struct edata edata;
    if (*sampled == SAMPLE_SIZE || !may_be_in_use(run) ||
        !reader_peek(vote->reader, run->edata, &edata, sizeof edata) ||
        edata_pages(&edata, vote->page_size).start != run->pages.start ||
        is_free_before_5_3(&edata))
        return true;
    ++*sampled;
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++) {
        struct jemalloc_layout layout = layout_at(i, vote->page_size);
        enum fit fit = fit_of(&layout, run, &edata);
        vote->tallies[i].possible += fit >= FIT_POSSIBLE;
        vote->tallies[i].usual += fit == FIT_USUAL;
    }
    return vote->slabs + vote->large < 2 * SAMPLE_SIZE;
}

static bool beats(struct tally tally, struct tally other)
{
    return tally.possible != other.possible ? tally.possible > other.possible
                                            : tally.usual > other.usual;
}

bool layout_infer(const struct rtree *tree, struct jemalloc_layout *layout)
{
    struct vote vote = {tree->subject->reader, .page_size = rtree_page_size(tree)};
    rtree_scan(tree, RTREE_KEYS, vote_on, &vote);
    size_t best = 0;
    for (size_t i = 1; i < COUNT_OF(LAYOUTS); i++) {
        if (beats(vote.tallies[i], vote.tallies[best]))
            best = i;
    }
    *layout = layout_at(best, vote.page_size);
    return 4 * vote.tallies[best].possible > 3 * (vote.slabs + vote.large);
}
